# For every step that imports torch. PyTorch comes from PyPI, whose Linux wheels include CUDA,
# because conda-forge's builds for Python 3.14 are several releases older.
channels:
  - conda-forge
dependencies:
  - python=3.14
  - fonttools=4.66
  - matplotlib-base=3.11
  - mne-base=1.13
  - numpy=2.5
  - openpyxl=3.1
  - pandas=3.0
  - pillow=12.3
  - rdata=1.1
  - scikit-image=0.26
  - scikit-learn=1.9
  - scipy=1.18
  - wordfreq=3.1
  - pip
  - pip:
      - fontpkg-anton==2.116
      - fontpkg-archivo-black==1.6
      - fontpkg-arimo==1.341
      - fontpkg-delius==1.1
      - fontpkg-oswald==4.103
      - fontpkg-pt-serif==1.0
      - fontpkg-roboto-condensed==3.8
      - fontpkg-rubik==2.300
      - timm==1.1.0
      - torch==2.16.0
      - torchvision==0.29.2
      - transformers==5.27.1
