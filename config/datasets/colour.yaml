tiny_imagenet:
  licence: ImageNet's terms, which allow non-commercial research and teaching
  credit: Tiny ImageNet, from Stanford's course CS231n; a subset of ImageNet (Deng et al. 2009)
  tried: false
  files:
    tiny-imagenet-200.zip:
      url: http://cs231n.stanford.edu/tiny-imagenet-200.zip
      checksum: md5:90528d7ca1a48142e341f4ef8d21d0de
