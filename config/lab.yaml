# A small version of the experiments of Lee et al. 2018 and Raunak et al. 2021. See docs/lab.md.
# Each study is a target: ./run config/lab.yaml -- remedies
note: >-
  These models are far smaller than the papers', and train for under three epochs on 29,000 image captions.
  Multi30k is for non-commercial research and education.

datasets:
  multi30k: &multi30k {kind: multi30k}
  multi30k-validation: {<<: *multi30k, split: validation}

models:
  lstm: &lstm
    <<: &small
      corpus: multi30k
      direction: de-en
      vocabulary: 2500
      size: 128
      steps: 2000
      batch_tokens: 1500
      schedule: linear
      max_length: 80
    kind: gnmt
    rate: 0.006
    warmup: 50
  transformer:
    <<: *small
    kind: transformer
    layers: 2
    feed_forward: 512
    rate: 0.003
    warmup: 200
    dropout: 0
    beam: 1

  beam: {<<: *lstm, beam: 10}
  units-256: {<<: *lstm, size: 256}
  pieces-8000: {<<: *lstm, vocabulary: 8000}

  dropout: {<<: *lstm, dropout: 0.1}
  l2-embeddings: {<<: *lstm, l2: {weights: embeddings}}
  l2-recurrent: {<<: *lstm, l2: {weights: recurrent}}
  l2-all: {<<: *lstm, l2: {weights: all}}
  augmented: {<<: *lstm, augmentation: {}}
  held-out:
    <<: *lstm
    augmentation: {pools: [mid, rare, punctuation], positions: [middle, second_to_last, last]}
  tied-state: {<<: *lstm, tied_state: true}
  chaos-free: {<<: *lstm, cell: cfn}

studies:
  architectures: &search
    kind: variants
    models: [lstm, beam, units-256, pieces-8000, transformer]
    seeds: [1, 2]
    sample: 150
    tokens: 15
    # The papers' 0.01 is for sentences twice as long. Two 12-word captions score more with no word in common.
    hallucination_score: &short 0.03
  remedies:
    <<: *search
    models: [lstm, dropout, l2-embeddings, l2-recurrent, l2-all, augmented, held-out, tied-state, chaos-free]

  noise: {kind: noise, model: transformer, seeds: [1, 2]}
  amplification: {kind: amplification, study: noise, sample: 2000}
  memorisation: {kind: memorisation, model: transformer, subsets: 6, seeds: [1, 2], hallucination_score: *short}

  # A trained model is an entry like any other. The Transformer has ALTI+.
  natural: {kind: natural, dataset: multi30k, directions: de-en, models: [transformer, lstm]}

calibration: {dataset: multi30k-validation, directions: de-en, quantile: 0.001}

metrics: {bleu_tokenizer: 13a}
