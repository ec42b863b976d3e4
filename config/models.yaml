# What Halluscope knows about hub models before it downloads them. The first pattern that matches
# an entry's `source` supplies `directions` and `prefix` where the entry gives none, and its
# `family` must be the entry's.
facebook/m2m100*: {family: m2m100}
alirezamsh/small100: {family: small100}
facebook/nllb-200-*: {family: nllb}
Helsinki-NLP/opus-mt-*: {family: marian}
google/madlad400-*: {family: t5, prefix: "<2{tgt}>"}
google/flan-t5-*: {family: t5}
google-t5/t5-*: {family: t5, directions: [en-de, en-fr, en-ro]}
t5-*: {family: t5, directions: [en-de, en-fr, en-ro]}
