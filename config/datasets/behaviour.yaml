flp:
  licence: CC BY-SA 4.0
  credit: The French Lexicon Project (Ferrand et al. 2010, Behav Res Methods 42:488), from OpenLexicon
  tried: false
  files:
    flp-words.RData:
      url: https://raw.githubusercontent.com/chrplr/openlexicon/59747eed5236ba07ba89771433973d9b5bca093b/rdata/flp-words.RData
      checksum: sha256:52f4656696cc4d929296b05afe9510fa52bfc38e18138c5843bba1ee7873f495
    flp-pseudowords.RData:
      url: https://raw.githubusercontent.com/chrplr/openlexicon/59747eed5236ba07ba89771433973d9b5bca093b/rdata/flp-pseudowords.RData
      checksum: sha256:921af57326d5369ec6a9fbc5bd0f6f75f2555f08c0f93aa9ac083308d257507a
