# A slice of Guerreiro et al. 2023 that needs no GPU, key or licence: M2M-418M on four directions.
# docs/paper.md gives the time and disk to expect.
note: >-
  This is a slice of the paper's set-up: half of FLORES, four directions, a threshold from fewer sentences at a looser
  quantile, and no CometKiwi. Its rates are not the paper's.

models:
  m2m-418m: {kind: ctranslate2, source: facebook/m2m100_418M, family: m2m100}

datasets:
  flores: {kind: flores101, split: devtest}
  wmt-held-out: {kind: wmt, sets: wmt19, limit: 1000}

studies:
  english: {kind: natural, dataset: flores, directions: [en-de, en-tr, en-ta, ta-en], models: m2m-418m}
  perturbation: {kind: perturbation, dataset: flores, directions: [en-de, en-tr], models: m2m-418m}

calibration: {dataset: wmt-held-out, directions: [en-de, de-en], quantile: 0.0005}

metrics:
  toxicity: toxicity200
