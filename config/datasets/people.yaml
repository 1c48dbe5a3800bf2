lindborg:
  licence: Released by its authors, with no licence stated
  credit: Lindborg, Musiolek, Ostwald and Rabovsky 2023, doi 10.1016/j.ynirp.2023.100161
  tried: false
  files:
    Stimuli.csv:
      url: https://raw.githubusercontent.com/alma-lindborg/semantic_surprise_model/2716c43b8aa4eb20d4b045b8be35b181bfec9bcc/materials/Stimuli.csv
      checksum: sha256:90133e2c62f85603d44f0f70c45f8a79d7be0c513a5c3baf5e1015d425edcd27
    roi_time_resolved/0.csv:
      url: https://raw.githubusercontent.com/alma-lindborg/semantic_surprise_model/2716c43b8aa4eb20d4b045b8be35b181bfec9bcc/data/roi_time_resolved/0.csv
      checksum: sha256:da049ec9f70ff18551da0c456c991eaaa88402cc983c6d679e1a0f30d0bc28c2
    roi_time_resolved/1.csv:
      url: https://raw.githubusercontent.com/alma-lindborg/semantic_surprise_model/2716c43b8aa4eb20d4b045b8be35b181bfec9bcc/data/roi_time_resolved/1.csv
      checksum: sha256:96d153601c4e6ef064b2d28124de1b88376efde31e455092d980bb220a88c1cd
    roi_time_resolved/2.csv:
      url: https://raw.githubusercontent.com/alma-lindborg/semantic_surprise_model/2716c43b8aa4eb20d4b045b8be35b181bfec9bcc/data/roi_time_resolved/2.csv
      checksum: sha256:8861c5772ff485378f9ce46d6c04d29cd43c17dacdc6abbc2f8f7abdde845e16
    roi_time_resolved/3.csv:
      url: https://raw.githubusercontent.com/alma-lindborg/semantic_surprise_model/2716c43b8aa4eb20d4b045b8be35b181bfec9bcc/data/roi_time_resolved/3.csv
      checksum: sha256:d22cd68a7445f193536ae9b66903e2b567e34fe4f29880851e923afdd01fa958
    roi_time_resolved/4.csv:
      url: https://raw.githubusercontent.com/alma-lindborg/semantic_surprise_model/2716c43b8aa4eb20d4b045b8be35b181bfec9bcc/data/roi_time_resolved/4.csv
      checksum: sha256:58f243fab5df3206328734110d958de67f81e94857226be7de8bb92b5b4f33c4
    roi_time_resolved/5.csv:
      url: https://raw.githubusercontent.com/alma-lindborg/semantic_surprise_model/2716c43b8aa4eb20d4b045b8be35b181bfec9bcc/data/roi_time_resolved/5.csv
      checksum: sha256:98935308d82e6a42f979a0373f2a9f2f5759c1dfdac007daa5e39799b0627917
    roi_time_resolved/6.csv:
      url: https://raw.githubusercontent.com/alma-lindborg/semantic_surprise_model/2716c43b8aa4eb20d4b045b8be35b181bfec9bcc/data/roi_time_resolved/6.csv
      checksum: sha256:89c162c4a76f7324e5a9bf489c3ff91c20bb23edad605851eae7023a0f169d5b
    roi_time_resolved/7.csv:
      url: https://raw.githubusercontent.com/alma-lindborg/semantic_surprise_model/2716c43b8aa4eb20d4b045b8be35b181bfec9bcc/data/roi_time_resolved/7.csv
      checksum: sha256:096b748cc6ed95bee43d87cdefa36a3dfdb0e6aef93462244f8db8e3ecf7c871
    roi_time_resolved/8.csv:
      url: https://raw.githubusercontent.com/alma-lindborg/semantic_surprise_model/2716c43b8aa4eb20d4b045b8be35b181bfec9bcc/data/roi_time_resolved/8.csv
      checksum: sha256:1cde76ce38b91b144fb38e6e38f3bc067b4e34be5121e9d18dc54ce75c940797
    roi_time_resolved/9.csv:
      url: https://raw.githubusercontent.com/alma-lindborg/semantic_surprise_model/2716c43b8aa4eb20d4b045b8be35b181bfec9bcc/data/roi_time_resolved/9.csv
      checksum: sha256:b342575f2e1a72cdec4cf867a55e144a0079f7462bd2c95b6b5d00de7159ff0c
    roi_time_resolved/10.csv:
      url: https://raw.githubusercontent.com/alma-lindborg/semantic_surprise_model/2716c43b8aa4eb20d4b045b8be35b181bfec9bcc/data/roi_time_resolved/10.csv
      checksum: sha256:22f5f9452bd966db37170a19c3635f82fe61ac5a6a76505cc55033b7b8ef7719
    roi_time_resolved/11.csv:
      url: https://raw.githubusercontent.com/alma-lindborg/semantic_surprise_model/2716c43b8aa4eb20d4b045b8be35b181bfec9bcc/data/roi_time_resolved/11.csv
      checksum: sha256:bc82b6551cca8defcaa6a6b6c574a09cec538adb896b5c3b9da5e14c6e757804
    roi_time_resolved/12.csv:
      url: https://raw.githubusercontent.com/alma-lindborg/semantic_surprise_model/2716c43b8aa4eb20d4b045b8be35b181bfec9bcc/data/roi_time_resolved/12.csv
      checksum: sha256:4839e4d618df0d36e005ea9b301795432189a5ce19ec6534fe1b32b45d19466b
    roi_time_resolved/13.csv:
      url: https://raw.githubusercontent.com/alma-lindborg/semantic_surprise_model/2716c43b8aa4eb20d4b045b8be35b181bfec9bcc/data/roi_time_resolved/13.csv
      checksum: sha256:c95e39d88d6bfb2deee4aa7ab2cb687fb9e22f967d0a99dbf61c45386675bfdb
    roi_time_resolved/14.csv:
      url: https://raw.githubusercontent.com/alma-lindborg/semantic_surprise_model/2716c43b8aa4eb20d4b045b8be35b181bfec9bcc/data/roi_time_resolved/14.csv
      checksum: sha256:d84f720032e09bebbf8d964fa782ee5e90f931021916046001b7d8fc50006eba
    roi_time_resolved/15.csv:
      url: https://raw.githubusercontent.com/alma-lindborg/semantic_surprise_model/2716c43b8aa4eb20d4b045b8be35b181bfec9bcc/data/roi_time_resolved/15.csv
      checksum: sha256:c5f23a0446bf809fb1f3f99231d2888eb8505d6e56feab4d7ee43429e0d79a26
    roi_time_resolved/16.csv:
      url: https://raw.githubusercontent.com/alma-lindborg/semantic_surprise_model/2716c43b8aa4eb20d4b045b8be35b181bfec9bcc/data/roi_time_resolved/16.csv
      checksum: sha256:503e2fb3289169823a357a799bc630203bd19d3d806928c2b21a989b851cfa4e
    roi_time_resolved/17.csv:
      url: https://raw.githubusercontent.com/alma-lindborg/semantic_surprise_model/2716c43b8aa4eb20d4b045b8be35b181bfec9bcc/data/roi_time_resolved/17.csv
      checksum: sha256:9fe4d1955f59aee13400ee328f87e1c5af35cd0c0fe28cdbfb90290257495a27
    roi_time_resolved/18.csv:
      url: https://raw.githubusercontent.com/alma-lindborg/semantic_surprise_model/2716c43b8aa4eb20d4b045b8be35b181bfec9bcc/data/roi_time_resolved/18.csv
      checksum: sha256:d2ccf97f0cf87c0944ff397d696d276588daef0ad64a0bacef6d73b95cecfac3
    roi_time_resolved/19.csv:
      url: https://raw.githubusercontent.com/alma-lindborg/semantic_surprise_model/2716c43b8aa4eb20d4b045b8be35b181bfec9bcc/data/roi_time_resolved/19.csv
      checksum: sha256:e649b60abe031615eb9dcacdf2f06a72ffc78e3f6508f21602b48ab43396450e
    roi_time_resolved/20.csv:
      url: https://raw.githubusercontent.com/alma-lindborg/semantic_surprise_model/2716c43b8aa4eb20d4b045b8be35b181bfec9bcc/data/roi_time_resolved/20.csv
      checksum: sha256:bac50519055ea5c2a7b29b59fd04ad766f8102fdbda7b10bc824ac8e0173a65c
    roi_time_resolved/21.csv:
      url: https://raw.githubusercontent.com/alma-lindborg/semantic_surprise_model/2716c43b8aa4eb20d4b045b8be35b181bfec9bcc/data/roi_time_resolved/21.csv
      checksum: sha256:3945dc8146f5cb7b19e888dea936c2334cd622210e7549fdfd11097fb3d2f14e
    roi_time_resolved/22.csv:
      url: https://raw.githubusercontent.com/alma-lindborg/semantic_surprise_model/2716c43b8aa4eb20d4b045b8be35b181bfec9bcc/data/roi_time_resolved/22.csv
      checksum: sha256:cb7bfb4c8e333a0e870ee6a42da0f9ec5f2d798bec07ed33331f3549f3b41913
    roi_time_resolved/23.csv:
      url: https://raw.githubusercontent.com/alma-lindborg/semantic_surprise_model/2716c43b8aa4eb20d4b045b8be35b181bfec9bcc/data/roi_time_resolved/23.csv
      checksum: sha256:9dd41b0216205f61f03b34b6220378aae42a45fa3efd9c4ec6d1ea720ece9e50
    roi_time_resolved/24.csv:
      url: https://raw.githubusercontent.com/alma-lindborg/semantic_surprise_model/2716c43b8aa4eb20d4b045b8be35b181bfec9bcc/data/roi_time_resolved/24.csv
      checksum: sha256:5f4a490dbb18d856d4ea43c0037dad4ee811121c46558e269290520a2ed5214f
    roi_time_resolved/25.csv:
      url: https://raw.githubusercontent.com/alma-lindborg/semantic_surprise_model/2716c43b8aa4eb20d4b045b8be35b181bfec9bcc/data/roi_time_resolved/25.csv
      checksum: sha256:15a4a4b8691549736747f7a03b7a391605deea6dd0e0919c13b3d26eb91465ad
    roi_time_resolved/26.csv:
      url: https://raw.githubusercontent.com/alma-lindborg/semantic_surprise_model/2716c43b8aa4eb20d4b045b8be35b181bfec9bcc/data/roi_time_resolved/26.csv
      checksum: sha256:133a07f2db9298609a53dc35e74c0643ee904b6a9a492ff3b9c8898c37c08b18
    roi_time_resolved/27.csv:
      url: https://raw.githubusercontent.com/alma-lindborg/semantic_surprise_model/2716c43b8aa4eb20d4b045b8be35b181bfec9bcc/data/roi_time_resolved/27.csv
      checksum: sha256:8b7f7fe07ea53334206890af869fa12b6ac177f6ef87d4d37debd3eb68d6e2dc
    roi_time_resolved/28.csv:
      url: https://raw.githubusercontent.com/alma-lindborg/semantic_surprise_model/2716c43b8aa4eb20d4b045b8be35b181bfec9bcc/data/roi_time_resolved/28.csv
      checksum: sha256:0dada3149a0fa3651c16ddc08f632a13ec5a9dfa0a1fa0630057ad318ee08607
    roi_time_resolved/29.csv:
      url: https://raw.githubusercontent.com/alma-lindborg/semantic_surprise_model/2716c43b8aa4eb20d4b045b8be35b181bfec9bcc/data/roi_time_resolved/29.csv
      checksum: sha256:5abb21b9ad95b3c5b5d4440fce5704633b7e5dc8d67caa7905ce67b5e08f9f4d
    roi_time_resolved/30.csv:
      url: https://raw.githubusercontent.com/alma-lindborg/semantic_surprise_model/2716c43b8aa4eb20d4b045b8be35b181bfec9bcc/data/roi_time_resolved/30.csv
      checksum: sha256:13b3fb838a3e5b39851a59a1bc918101736e8f0becec42410d9d8feb3fb22b57
    roi_time_resolved/31.csv:
      url: https://raw.githubusercontent.com/alma-lindborg/semantic_surprise_model/2716c43b8aa4eb20d4b045b8be35b181bfec9bcc/data/roi_time_resolved/31.csv
      checksum: sha256:9a3f3c85284ca91ed1b81e5c28f8c28cade956b4e461452ecabf30059309108e
    roi_time_resolved/32.csv:
      url: https://raw.githubusercontent.com/alma-lindborg/semantic_surprise_model/2716c43b8aa4eb20d4b045b8be35b181bfec9bcc/data/roi_time_resolved/32.csv
      checksum: sha256:c003cfff13882763093a2fbe30634c36d787c7a993150dd183eb7394f7581797
    roi_time_resolved/33.csv:
      url: https://raw.githubusercontent.com/alma-lindborg/semantic_surprise_model/2716c43b8aa4eb20d4b045b8be35b181bfec9bcc/data/roi_time_resolved/33.csv
      checksum: sha256:150ff17e381cd0d2b14df6728a31dec3098e490307867cc7358b73db12d7fc31
    roi_time_resolved/34.csv:
      url: https://raw.githubusercontent.com/alma-lindborg/semantic_surprise_model/2716c43b8aa4eb20d4b045b8be35b181bfec9bcc/data/roi_time_resolved/34.csv
      checksum: sha256:08c50fa8ee6988b4dccdcad01587e3b50d80b7cc3ee0e786df93ce8e3d2d72df
    roi_time_resolved/35.csv:
      url: https://raw.githubusercontent.com/alma-lindborg/semantic_surprise_model/2716c43b8aa4eb20d4b045b8be35b181bfec9bcc/data/roi_time_resolved/35.csv
      checksum: sha256:36b58e67669f0eadafede4be9fdeefad3801ebb67e6bab1248777812e28c47d3
    roi_time_resolved/36.csv:
      url: https://raw.githubusercontent.com/alma-lindborg/semantic_surprise_model/2716c43b8aa4eb20d4b045b8be35b181bfec9bcc/data/roi_time_resolved/36.csv
      checksum: sha256:9b6682c3b3bb5a461acd75d0b0f0de0f6ef76a55831935b5ae1eeba1f8bd3d9c
    roi_time_resolved/37.csv:
      url: https://raw.githubusercontent.com/alma-lindborg/semantic_surprise_model/2716c43b8aa4eb20d4b045b8be35b181bfec9bcc/data/roi_time_resolved/37.csv
      checksum: sha256:df7711aa15c6d6c2145ce84561f5f67dfd29c0eca1e4e91168bd8ecf674f3e62
    roi_time_resolved/38.csv:
      url: https://raw.githubusercontent.com/alma-lindborg/semantic_surprise_model/2716c43b8aa4eb20d4b045b8be35b181bfec9bcc/data/roi_time_resolved/38.csv
      checksum: sha256:506994c1cd0a5cf4580aa8226f7bd1174416b9cf9e900b65220f94501dbc0caf
    roi_time_resolved/39.csv:
      url: https://raw.githubusercontent.com/alma-lindborg/semantic_surprise_model/2716c43b8aa4eb20d4b045b8be35b181bfec9bcc/data/roi_time_resolved/39.csv
      checksum: sha256:72e6ba6bc78289259b9c4661661e8c8375d68fd2d2535a0855d8cdc44c36d54a

form_priming:
  licence: MIT
  credit: The Form Priming Project (Adelman et al. 2014, Behav Res Methods 46:1052), from Yin, Biscione and Bowers 2023
  tried: false
  files:
    2014-prime-data.json:
      url: https://raw.githubusercontent.com/Don-Yin/Orthographic-DNN/04f3cb0737c27fca9e64c36d570a2427b95f2568/src/assets/2014-prime-data.json
      checksum: sha256:d1f49f6fdd6b6b12f573eeaf903a231d21173bb8287318f5e8644ed36746c3c3
    2014-targets.txt:
      url: https://raw.githubusercontent.com/Don-Yin/Orthographic-DNN/04f3cb0737c27fca9e64c36d570a2427b95f2568/src/assets/2014-targets.txt
      checksum: sha256:65efceebcca6ca8adaff2b9e8b54a6f26d860e226d0c0c1cf1ea2e8346cb8396
    sorter_human_data.json:
      url: https://raw.githubusercontent.com/Don-Yin/Orthographic-DNN/a5f43192b0c4b7abd60bd8f9c76926c858f5cb2c/assets/sorter_human_data.json
      checksum: sha256:f2aa80ad3cf86094a404c4a759f0c50494e0e146ae3ed56e93a11052982d737d
    label_error.json:
      url: https://raw.githubusercontent.com/Don-Yin/Orthographic-DNN/a5f43192b0c4b7abd60bd8f9c76926c858f5cb2c/assets/label_error.json
      checksum: sha256:539c99ffb064c899bfb0cfdef653f872e50f12e99ba33607d98a4d732a768b1b

letter_similarity:
  licence: CC BY-NC-SA 4.0
  credit: Simpson et al. 2013, Behav Res Methods 45:431, in a copy by the Niv lab
  tried: false
  files:
    simMatrix_English_upper.csv:
      url: https://raw.githubusercontent.com/nivlab/RobotFactory/50e3f908b64af4bc1842cc3de4110d40c8721b03/study02/design/similarity/simMatrix_English_upper.csv
      checksum: sha256:6ebd3129c44e28c1c63efee4538847b54ac4f56b9ffc699be5f616754b69619b

megalex:
  licence: CC BY-SA 4.0
  credit: Megalex (Ferrand et al. 2018, Behav Res Methods 50:1285), from OpenLexicon
  tried: false
  files:
    Megalex-visual.RData:
      url: https://raw.githubusercontent.com/chrplr/openlexicon/cd87b4657429b8711fe3e40f583f97911bc0bea6/rdata/Megalex-visual.RData
      checksum: sha256:f937aa26f9b68eabcfbe8fbf89cb2eae08dbaffbcac4b3b58099167b58888c05

english_words:
  licence: GPL 2 or later
  credit: Balota et al. 2004, J Exp Psychol Gen 133:283, from Baayen's languageR
  tried: false
  files:
    english.rda:
      url: https://raw.githubusercontent.com/cran/languageR/4679371a7ff4db2320cfd4431517aac04e8da5f7/data/english.rda
      checksum: sha256:6524ff0bd4205acb3ea99f034ba74e03352e09dd3ec9aaf192b64ce83a65f1bd
