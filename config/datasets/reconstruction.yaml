dayan_abbott:
  licence: Published for a textbook's exercises; no licence is stated.
  credit: >-
    Dayan and Abbott 2001. Fly H1 by R. de Ruyter van Steveninck; cat LGN by Kara, Reinagel and
    Reid 2000
  tried: false
  files:
    c1p8.mat:
      url: https://www.gatsby.ucl.ac.uk/~dayan/book/exercises/c1/data/c1p8.mat
      checksum: sha256:9447aff94c6f5e2199fb92af495248bd9004110abba5d4b06005968c75c13e05
    c2p3.mat:
      url: https://www.gatsby.ucl.ac.uk/~dayan/book/exercises/c2/data/c2p3.mat
      checksum: sha256:b0b4475ef0324c0b3042f16fac47e559b23c2160f776bdcd4775c602d3c3b573

miyawaki:
  licence: BSD-3-Clause
  credit: Miyawaki et al. 2008, Neuron 60:915
  tried: false
  files:
    V1_mean_figure.mat:
      url: https://raw.githubusercontent.com/KamitaniLab/VBCCA/423bab985dadbf0a29660cc87ad9cc007a67f4df/sample/data/V1_mean_figure.mat
      checksum: sha256:a65908b290870694af100b51c6c143c0217146494350a5b8219eb1b2ed137788

video:
  licence: CC BY 4.0
  credit: Intel IoT DevKit sample videos
  tried: false
  files:
    one-by-one-person-detection.mp4:
      url: https://raw.githubusercontent.com/intel-iot-devkit/sample-videos/57978890822836f2b4743852f04f62fc511757e4/one-by-one-person-detection.mp4
      checksum: sha256:a5964aa259099a482a8b360ffc2c57b5a30f84d5919236a4dad01f8e929ac07c
    bottle-detection.mp4:
      url: https://raw.githubusercontent.com/intel-iot-devkit/sample-videos/57978890822836f2b4743852f04f62fc511757e4/bottle-detection.mp4
      checksum: sha256:d52ba94aedf8a923c342fe9ea1d2bd85f712c4cc0f49a6de1bac43eebe3a48ff
