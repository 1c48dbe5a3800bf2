imagenet:
  licence: >-
    torchvision's code is BSD-3-Clause. Its weights may be bound by ImageNet's terms, which allow
    non-commercial research and teaching.
  credit: torchvision's VGG-11 with batch norm (Simonyan and Zisserman 2015), trained on ImageNet
  tried: false
  files:
    vgg11_bn-6002323d.pth:
      url: https://download.pytorch.org/models/vgg11_bn-6002323d.pth
      checksum: sha256:6002323d  # torchvision publishes only this prefix

release:
  licence: Not checked; see the project's page. Several of the fonts are commercial.
  credit: van Vliet et al. 2025, eLife 13:RP96217, with MEG from Vartiainen et al. 2011 (OSF nu2ep)
  tried: false
  osf: https://api.osf.io/v2/nodes/nu2ep/files/osfstorage/
  files:
    stimuli.csv: {}
    stimulus_images/: {}
    dipoles/grand_average_dipole_activation.csv: {}
    dipoles/grand_average_dipole_timecourses.npz: {}
    dipoles/noise_ceiling.csv: {}
    grand_average/grand_average_mne_timecourses.npz: {}
    models/vgg11stochastic_first_imagenet_then_10kwords-freq.pth.tar: {}
    training_datasets/lemma_frequencies.freq: {}
    training_datasets/10kwords-freq/train.csv: {}
    fonts/: {}
