defaults:
  release: {recordings: false, lexicon: false, fonts: false}
