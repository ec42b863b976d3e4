# The languages that each scorer was trained on, by its makers' lists. COMET's are those of XLM-R.
labse: >-
  af am ar as az be bg bn bo bs ca ceb cs cy da de el en eo es et eu fa fi fr fy ga gd gl gu ha he hi hr ht hu hy id ig
  is it ja jv ka kk km kn ko ku ky lb lo lt lv mg mi mk ml mn mr ms mt my ne nl no ny or pa pl pt ro ru rw si sk sl sm
  sn so sq sr st su sv sw ta te tg th tk tl tr tt ug uk ur uz vi wo xh yi yo zh zho_Hant zu co haw hmn la
comet: &xlm-r >-
  af am ar as az be bg bn br bs ca cs cy da de el en eo es et eu fa fi fr fy ga gd gl gu ha he hi hr hu hy id is it ja
  jv ka kk km kn ko ku ky lo lt lv mg mk ml mn mr ms my ne nl no om or pa pl ps pt ro ru sa sd si sk sl so sq sr su sv
  sw ta te th tl tr ug uk ur uz vi xh yi zh zho_Hant
cometkiwi: *xlm-r
