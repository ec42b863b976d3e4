# Every experiment of Guerreiro et al. 2023. docs/paper.md says what it needs, and which file holds each table.
#   ./run config/paper.yaml --slurm site.yaml               all of it
#   ./run config/paper.yaml --slurm site.yaml -- english    one study

# Models to leave out of every study, such as [chatgpt, gpt-4] with no API key, or [m2m-12b] with no room for it.
without: []

models:
  small100: {kind: ctranslate2, source: alirezamsh/small100, family: small100}
  m2m-418m: {kind: ctranslate2, source: facebook/m2m100_418M, family: m2m100}
  m2m-1.2b: {kind: ctranslate2, source: facebook/m2m100_1.2B, family: m2m100}
  m2m-12b: {kind: ctranslate2, source: facebook/m2m100-12B-last-ckpt, family: m2m100, precision: float16,
            skip_tag_row: true}
  nllb-3.3b: {kind: ctranslate2, source: facebook/nllb-200-3.3B, family: nllb}
  chatgpt: {kind: chat, source: gpt-3.5-turbo}
  gpt-4: {kind: chat, source: gpt-4}
  xglm: {kind: causal, source: facebook/xglm-7.5B, chat_template: false}

datasets:
  flores: {kind: flores101}
  tico: {kind: tico19}
  wmt-recent: {kind: wmt, sets: [wmt22, wmt21]}
  wmt-held-out: {kind: wmt, sets: [wmt19, wmt14]}

studies:
  perturbation:  # Table 1
    kind: perturbation
    dataset: flores
    directions: {from: en, to: [af, ar, ast, bn, cs, cy, de, el, es, fa, fi, fr, he, hi, hr, hu, id, ja, ko, lt, nl, oc,
                                pl, pt, ru, sv, sw, tl, tr, vi, zh]}
    models: &six [small100, m2m-418m, m2m-1.2b, m2m-12b, chatgpt, gpt-4]
    speech: {kind: fleurs}

  resampling: {kind: resampling, study: perturbation, models: [chatgpt, gpt-4]}  # Section 4.2

  perturbation-wmt:  # Table 8
    kind: perturbation
    dataset: wmt-recent
    directions: {from: en, to: [ha, hr, cs, is, ja, uk, zh, ru]}
    models: *six

  english:  # Tables 2 and 3, figures 2 and 3
    kind: natural
    dataset: flores
    directions:
      from: en
      to: [ar, ast, az, bn, cs, cy, de, el, es, fa, fi, fr, he, hi, hr, hu, id, ja, ko, lt, nl, oc, pl, ps, pt, ru, sv,
           sw, ta, tr, vi, zh]
      both_ways: true
    models: &m2m [small100, m2m-418m, m2m-1.2b, m2m-12b]

  non-english:  # Table 4
    kind: natural
    dataset: flores
    directions: [hi-bn, it-fr, de-hu, it-de, cs-sk, nl-fr, fr-sw, ro-ru, ro-uk, de-hr, hr-sr, be-ru, hr-hu, hr-cs,
                 el-tr, hr-sk, nl-de, af-zu, ro-hu, hi-mr, ro-tr, uk-ru, ro-hy, ar-fr, ro-de]
    models: *m2m

  medical:
    kind: natural
    dataset: tico
    directions: {from: en, to: [ar, fr, hi, id, ps, pt, ru, sw, zh], both_ways: true}
    models: *m2m

  domain: {kind: contrast, study: medical, against: english}  # Table 5

  fallback:  # Figures 4 and 5. Repairs try the models in this order.
    kind: fallback
    study: english
    models: [nllb-3.3b, gpt-4, chatgpt, small100, m2m-12b, m2m-1.2b, m2m-418m]

  extractability:  # Table 7
    kind: extractability
    dataset: flores
    directions: {from: en, to: [sw, vi, id, nl, es, pt]}
    models: [xglm, chatgpt, gpt-4]

calibration:
  dataset: wmt-held-out
  directions: {from: en, to: [de, ru, fr], both_ways: true}

metrics:
  comet: Unbabel/wmt22-comet-da
  cometkiwi: Unbabel/wmt22-cometkiwi-da  # Gated: accept its licence on the model hub, and set HF_TOKEN.
  toxicity: toxicity200
