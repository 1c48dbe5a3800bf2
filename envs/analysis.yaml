# For every step that does not import torch. pip installs the packages of which conda-forge has no
# release for Python 3.14 within the ranges of pyproject.toml.
channels:
  - conda-forge
dependencies:
  - python=3.14
  - anyascii=0.3
  - fonttools=4.66
  - jinja2=3.1
  - matplotlib-base=3.11
  - mne-base=1.13
  - nibabel=5.4
  - numpy=2.5
  - openpyxl=3.1
  - pandas=3.0
  - pillow=12.3
  - pooch=1.9
  - pymatreader=1.3
  - pyyaml=6.0
  - rdata=1.1
  - requests=2.34
  - scikit-image=0.26
  - scikit-learn=1.9
  - scipy=1.18
  - wordfreq=3.1
  - pip
  - pip:
      - av==19.2.0
      - fontpkg-anton==2.116
      - fontpkg-archivo-black==1.6
      - fontpkg-arimo==1.341
      - fontpkg-delius==1.1
      - fontpkg-oswald==4.103
      - fontpkg-pt-serif==1.0
      - fontpkg-roboto-condensed==3.8
      - fontpkg-rubik==2.300
      - mne-bids==0.20.0
      - nilearn==0.13.1
      - statsmodels==0.15.0
