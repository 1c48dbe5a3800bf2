mnist:
  licence: Not checked; commonly given as CC BY-SA 3.0.
  credit: LeCun, Cortes and Burges, the MNIST database of handwritten digits
  tried: false
  files:
    train-images-idx3-ubyte.gz:
      url: https://ossci-datasets.s3.amazonaws.com/mnist/train-images-idx3-ubyte.gz
      checksum: md5:f68b3c2dcbeaaa9fbdd348bbdeb94873
    train-labels-idx1-ubyte.gz:
      url: https://ossci-datasets.s3.amazonaws.com/mnist/train-labels-idx1-ubyte.gz
      checksum: md5:d53e105ee54ea40749a09fcbcd1e9432
    t10k-images-idx3-ubyte.gz:
      url: https://ossci-datasets.s3.amazonaws.com/mnist/t10k-images-idx3-ubyte.gz
      checksum: md5:9fb629c4189551a2d022fa330f9573f3
    t10k-labels-idx1-ubyte.gz:
      url: https://ossci-datasets.s3.amazonaws.com/mnist/t10k-labels-idx1-ubyte.gz
      checksum: md5:ec29112dd5afa0611ce80d1b7f02629c

# `repacked` are the files of Debian's dataset-fashion-mnist, in /usr/share/datasets.
fashion-mnist:
  licence: MIT
  credit: Xiao, Rasul and Vollgraf 2017, arXiv:1708.07747; Zalando SE
  tried: false
  files:
    train-images-idx3-ubyte.gz:
      url: http://fashion-mnist.s3-website.eu-central-1.amazonaws.com/train-images-idx3-ubyte.gz
      checksum: md5:8d4fb7e6c68d591d4c3dfef9ec88bf0d
      repacked: ["sha256:b0564c3eedabfbf835052cff8503ea422014ce006caf5b757f851416ee8300c7"]
    train-labels-idx1-ubyte.gz:
      url: http://fashion-mnist.s3-website.eu-central-1.amazonaws.com/train-labels-idx1-ubyte.gz
      checksum: md5:25c81989df183df01b3e8a0aad5dffbe
      repacked: ["sha256:0ae29f65d86684f32d1b9c85147786c547b9c6aebcaf235f0400a0cce308b056"]
    t10k-images-idx3-ubyte.gz:
      url: http://fashion-mnist.s3-website.eu-central-1.amazonaws.com/t10k-images-idx3-ubyte.gz
      checksum: md5:bef4ecab320f06d8554ea6380940ec79
      repacked: ["sha256:cc1d090a38ace84dfa1aa66e3ada7c336ef481a96936906477e6dd344da56eaa"]
    t10k-labels-idx1-ubyte.gz:
      url: http://fashion-mnist.s3-website.eu-central-1.amazonaws.com/t10k-labels-idx1-ubyte.gz
      checksum: md5:bb300cfdad3c16e7a12a480ee83cd310
      repacked: ["sha256:8d3605d196f4be44669e46906da9733c8131fef761fdbfec72c424d5222f1a05"]

haxby:
  licence: CC BY-SA 3.0
  credit: Haxby et al. 2001, Science 293:2425; one slice of one person, as PyMVPA distributes it
  tried: false
  files:
    attributes_literal.txt:
      url: https://raw.githubusercontent.com/PyMVPA/PyMVPA/20f0335f98bbb59a0e11bc0b7a469edf8681a9a1/mvpa2/data/attributes_literal.txt
      checksum: sha256:7769f235e93d3157ef7bd1102abfaf3bc058ad9ca28e89dc60b8e47f473207c3
    bold.nii.gz:
      url: https://raw.githubusercontent.com/PyMVPA/PyMVPA/20f0335f98bbb59a0e11bc0b7a469edf8681a9a1/mvpa2/data/bold.nii.gz
      checksum: sha256:cbbd4d07803caaa9f77381af24e790cf77058664a128bd514a4c1668eefb92d7
    mask.nii.gz:
      url: https://raw.githubusercontent.com/PyMVPA/PyMVPA/20f0335f98bbb59a0e11bc0b7a469edf8681a9a1/mvpa2/data/mask.nii.gz
      checksum: sha256:8d879d35aaeee3afddfb69a7e1b8dd2b3be446671452d7e841dc6588845f2877
