name: bass-rs
display_name: bass-rs
categories: [Annotation, Segmentation, Measurement]
contributions:
  commands:
    - id: bass-rs.panel
      title: Label by superpixels
      python_name: bass_rs.napari._panel:Panel
  widgets:
    - command: bass-rs.panel
      display_name: Superpixels
  menus:
    napari/layers/segment:
      - command: bass-rs.panel
    napari/layers/annotate:
      - command: bass-rs.panel
