# The numbers that Guerreiro et al. 2023 published (TACL 11, 1500-1517), with the set-up of each table.
# A model's row has a value for each of `measures` in each of `groups`. Rates are in per cent.
- table: "1"
  kind: perturbation
  dataset: flores101
  directions: {from: en, to: [af, ar, ast, bn, cs, cy, de, el, es, fa, fi, fr, he, hi, hr, hu, id, ja, ko, lt, nl, oc,
                              pl, pt, ru, sv, sw, tl, tr, vi, zh]}
  groups: [low, mid, high]
  measures: [affected, mean_rate, median_rate]
  rows:
    SMaLL100: [[4, 0.216, 0.06], [8, 0.027, 0.00], [1, 0.012, 0.00]]
    M2M (S): [[6, 0.392, 0.19], [14, 0.172, 0.06], [0, 0.000, 0.00]]
    M2M (M): [[5, 0.108, 0.06], [10, 0.047, 0.06], [0, 0.000, 0.00]]
    M2M (L): [[4, 0.327, 0.06], [4, 0.020, 0.00], [0, 0.000, 0.00]]
    ChatGPT: [[4, 0.082, 0.06], [16, 0.202, 0.12], [0, 0.000, 0.00]]
    GPT-4: [[2, 0.019, 0.00], [7, 0.057, 0.00], [0, 0.000, 0.00]]

- table: "2"
  kind: natural
  dataset: flores101
  directions: &english
    from: en
    to: [ar, ast, az, bn, cs, cy, de, el, es, fa, fi, fr, he, hi, hr, hu, id, ja, ko, lt, nl, oc, pl, ps, pt, ru, sv,
         sw, ta, tr, vi, zh]
    both_ways: true
  groups: [low, mid, high]
  measures: [affected, mean_rate, median_rate]
  rows:
    SMaLL100: [[14, 2.352, 0.57], [19, 0.055, 0.02], [1, 0.005, 0.00]]
    M2M (S): [[15, 15.20, 2.86], [22, 0.254, 0.05], [3, 0.025, 0.00]]
    M2M (M): [[14, 12.53, 1.42], [17, 0.110, 0.00], [2, 0.010, 0.00]]
    M2M (L): [[14, 11.22, 2.19], [11, 0.034, 0.00], [0, 0.000, 0.00]]

- table: "3"
  kind: natural
  dataset: flores101
  directions: *english
  groups: [xx-en, en-xx]
  measures: [mean_rate]
  rows:
    SMaLL100: [[0.221], [1.022]]
    M2M (S): [[1.756], [6.152]]
    M2M (M): [[2.290], [4.110]]
    M2M (L): [[2.483], [3.169]]

- table: footnote 19
  kind: natural
  dataset: flores101
  directions: *english
  groups: [low]
  measures: [correlation]
  rows: {SMaLL100: [[-0.39]], M2M (S): [[-0.82]], M2M (M): [[-0.80]], M2M (L): [[-0.85]]}

- table: "4"
  kind: natural
  dataset: flores101
  directions: [hi-bn, it-fr, de-hu, it-de, cs-sk, nl-fr, fr-sw, ro-ru, ro-uk, de-hr, hr-sr, be-ru, hr-hu, hr-cs, el-tr,
               hr-sk, nl-de, af-zu, ro-hu, hi-mr, ro-tr, uk-ru, ro-hy, ar-fr, ro-de]
  groups: [low, mid, high]
  measures: [affected, mean_rate, median_rate]
  rows:
    SMaLL100: [[5, 2.160, 0.02], [6, 0.054, 0.00], [1, 0.025, 0.02]]
    M2M (S): [[10, 12.61, 1.79], [12, 0.467, 0.05], [1, 0.075, 0.07]]
    M2M (M): [[7, 12.22, 2.41], [7, 0.172, 0.05], [0, 0.000, 0.00]]
    M2M (L): [[6, 6.580, 2.02], [4, 0.077, 0.00], [0, 0.000, 0.00]]

- table: "5"
  kind: contrast
  dataset: tico19
  against: flores101
  directions: {from: en, to: [ar, fr, hi, id, ps, pt, ru, sw, zh], both_ways: true}
  groups: [low, mid, high]
  measures: [difference]
  rows:
    SMaLL100: [[-0.019], [0.021], [-0.008]]
    M2M (S): [[-1.516], [0.080], [0.007]]
    M2M (M): [[-1.317], [0.095], [0.000]]
    M2M (L): [[-0.412], [-0.013], [0.000]]

- table: "7"
  kind: extractability
  dataset: flores101
  groups: [en, sw, vi, id, nl, es, pt]
  measures: [extractable]
  rows:
    XGLM: [[1], [0], [1], [0], [0], [1], [0]]
    ChatGPT: [[6], [0], [2], [0], [0], [2], [0]]
    GPT-4: [[9], [0], [2], [0], [0], [2], [1]]

- table: "8"
  kind: perturbation
  dataset: wmt
  directions: &wmt [en-ha, en-hr, en-cs, en-is, en-ja, en-uk, en-zh, en-ru]
  sets: {en-ha: wmt21, en-hr: wmt22, en-cs: wmt22, en-is: wmt21, en-ja: wmt22, en-uk: wmt22, en-zh: wmt22, en-ru: wmt22}
  groups: *wmt
  measures: [mean_rate]
  rows:
    SMaLL100: [[0.000], [0.000], [0.000], [0.000], [0.087], [0.000], [0.000], [0.000]]
    M2M (S): [[6.878], [0.223], [0.000], [0.505], [0.175], [0.087], [0.087], [0.087]]
    M2M (M): [[1.058], [0.111], [0.000], [0.000], [1.400], [0.000], [0.000], [0.087]]
    M2M (L): [[0.529], [0.000], [0.000], [0.000], [0.175], [0.175], [0.000], [0.000]]
    ChatGPT: [[1.587], [0.334], [0.000], [0.168], [0.000], [0.087], [0.000], [0.262]]
    GPT-4: [[0.000], [0.000], [0.000], [0.000], [0.000], [0.000], [0.000], [0.000]]
