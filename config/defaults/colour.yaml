defaults:
  colour:
    network: vgg16
    networks:
      vgg16:
        source: timm/vgg16.tv_in1k
        layers:
          conv1_1: features.1
          conv1_2: features.3
          conv2_2: features.8
          conv3_3: features.15
          conv4_3: features.22
          conv5_3: features.29
      hand_built:
        source: PACKAGE/studies/colour/hand_built.py:build
        layers: [filters, mixed, deep]
        size: 16
        mean: [0.5, 0.5, 0.5]
        sd: [0.25, 0.25, 0.25]
    dataset: photographs
    folder: null
    images: 400
    side: 64
    top: 20
    units: 128
    early_layers: 2
    not_selective: 0.10
    highly_selective: 0.25
    factors: [0.25, 0.5, 1, 1.5, 2]
    validation_images: 100
    fine_tuning:
      conditions:
        brighter: {brightness: 1.5}
        more_contrast: {contrast: 1.5}
      steps: 10
      batch_size: 8
      learning_rate: 0.0001

tiny:
  colour:
    network: hand_built
    images: 40
    side: null
    top: 5
    factors: [0.5, 1, 2]
    fine_tuning:
      conditions: {more_contrast: null}
      learning_rate: 0.02

paper:
  colour:
    dataset: tiny_imagenet
    images: null
    top: 100
    units: null
    validation_images: null
    fine_tuning: {steps: 3000, batch_size: 64, learning_rate: 0.001}
