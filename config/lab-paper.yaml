# The experiments of Lee et al. 2018 and Raunak et al. 2021 at their own sizes, for a cluster. See docs/lab.md.
# A key that is left out has its paper's value, or that of the recipe that the paper most likely used.

datasets:
  iwslt14: {kind: iwslt14}
  wmt16: {kind: wmt16, longest: 50}
  # IWSLT is in lower case, so the noise that joins it is too.
  wmt16-lowercase: {kind: wmt16, lowercase: true}

models:
  raunak: {kind: transformer, corpus: iwslt14, direction: de-en}

  canonical: &canonical {kind: gnmt, corpus: wmt16, direction: de-en, steps: 1000000}
  beam: {<<: *canonical, beam: 10}
  units-512: {<<: *canonical, size: 512}
  units-1024: {<<: *canonical, size: 1024}
  pieces-16k: {<<: *canonical, vocabulary: 16000}
  pieces-32k: {<<: *canonical, vocabulary: 32000}
  tiny-transformer:
    <<: *canonical
    kind: transformer
    vocabulary: 4000
    size: 128
    layers: 2
    feed_forward: 512
    dropout: 0.1
    rate: 0.002
    beam: 1

  dropout: {<<: *canonical, dropout: 0.1}
  l2-embeddings: {<<: *canonical, l2: {weights: embeddings}}
  l2-embeddings-weak: {<<: *canonical, l2: {weights: embeddings, strength: 0.00001}}
  l2-recurrent: {<<: *canonical, l2: {weights: recurrent}}
  l2-recurrent-weak: {<<: *canonical, l2: {weights: recurrent, strength: 0.00001}}
  l2-all: {<<: *canonical, l2: {weights: all}}
  l2-all-weak: {<<: *canonical, l2: {weights: all, strength: 0.00001}}
  augmented: {<<: *canonical, augmentation: {}}
  held-out:
    <<: *canonical
    augmentation: {pools: [mid, rare, punctuation], positions: [middle, second_to_last, last]}
  tied-state: {<<: *canonical, tied_state: true}
  chaos-free: {<<: *canonical, cell: cfn}

studies:
  lee:
    kind: variants
    models:
      [canonical, beam, units-512, units-1024, pieces-16k, pieces-32k, tiny-transformer, dropout, l2-embeddings,
       l2-embeddings-weak, l2-recurrent, l2-recurrent-weak, l2-all, l2-all-weak, augmented, held-out, tied-state,
       chaos-free]
    seeds: [1, 2, 3, 4, 5, 6, 7, 8, 9, 10]

  noise: {kind: noise, model: raunak, copies: 1000, unrelated: wmt16-lowercase}
  amplification: {kind: amplification, study: noise, monolingual: wmt16-lowercase, sample: 1000000}
  memorisation: {kind: memorisation, model: raunak}

metrics: {bleu_tokenizer: 13a}
