# The quick study: two small real models, a few minutes on a laptop.
note: >-
  This is a demonstration, not a measurement to cite. Its 100 study and 100 calibration sentences
  and their references are model-written, and its thresholds are far looser than the paper's.

models:
  t5-small: {kind: ctranslate2, source: google-t5/t5-small, family: t5}
  flan-t5-small: {kind: ctranslate2, source: google/flan-t5-small, family: t5}

datasets:
  sample: {kind: text, path: "quick/study.{lang}"}
  sample-calibration: {kind: text, path: "quick/calibration.{lang}"}

studies:
  quick:
    kind: natural
    dataset: sample
    directions: [en-de, en-ro]
    models: [t5-small, flan-t5-small]

# The paper's quantile, 0.0002, needs 5,000 sentences. With 200, 1% of healthy translations fall
# under the ALTI+ threshold, so the veto is strict: only the lowest tenth by LaBSE can be flagged.
calibration:
  dataset: sample-calibration
  directions: [en-de, en-ro]
  quantile: 0.01
  veto_quantile: 0.1

# The paper's spBLEU tokenizer is not on the model hub, and this study needs nothing else.
metrics:
  bleu_tokenizer: 13a
  check: true
