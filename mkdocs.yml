site_name: bass-rs
site_description: Accurate, connected, hole-free superpixels at the speed of SLIC

nav:
  - Home: index.md
  - installation.md
  - Use:
      - guide.md
      - from-scikit-image.md
      - input.md
      - volumes.md
      - steering.md
      - regions.md
      - command-line.md
      - napari.md
      - tiles.md
      - video.md
      - rust.md
  - Gallery:
      - gallery.md
      - microscopy.md
      - remote-sensing.md
      - machine-learning.md
      - labelling.md
  - Methods:
      - methods/bass.md
      - methods/sampling.md
      - methods/slic.md
      - methods/hierarchy.md
      - methods/outlines.md
      - methods/pagerank.md
      - methods/strokes.md
  - reference.md
  - benchmarks.md
  - guarantees.md
  - Contribute:
      - architecture.md
      - testing.md
      - fuzzing.md

exclude_docs: figures/

validation:
  omitted_files: warn
  absolute_links: warn
  unrecognized_links: warn
  anchors: warn

theme:
  name: material
  font: false
  features: [content.code.copy, navigation.sections]

markdown_extensions:
  - admonition
  - pymdownx.superfences
  - pymdownx.highlight
  - pymdownx.snippets: { check_paths: true }
  - toc: { permalink: true, toc_depth: 3 }

plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          paths: [python]
          options:
            docstring_style: numpy
            docstring_section_style: list
            heading_level: 3
            members_order: source
            filters: ["!^_"]
            separate_signature: true
            show_root_heading: true
            show_source: false
