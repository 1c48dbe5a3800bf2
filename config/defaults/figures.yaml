defaults:
  figures:
    dpi: 250
    condition_colours: ["#4d4d4d", "#e69f00", "#009e73", "#0072b2", "#cc79a7", "#56b4e9", "#d55e00", "#999933"]
    component_colours: ["#332288", "#44aa99", "#cc3311", "#aa4499", "#999933", "#88ccee"]

tiny:
  figures: {dpi: 60}
