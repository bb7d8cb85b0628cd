site_name: labkit
site_description: A debugger for search and learning algorithms that lives in JupyterLab
site_dir: build/site
strict: true
use_directory_urls: false # so that the site opens from disk
hooks: [website/hooks.py]
validation: { omitted_files: warn, unrecognized_links: warn, absolute_links: warn, anchors: warn }
not_in_nav: /source/
extra_css: [site.css]

theme:
  name: material
  font: false
  features: [content.code.copy, navigation.sections]
  palette:
    - { media: "(prefers-color-scheme: light)", scheme: default, primary: blue grey }
    - { media: "(prefers-color-scheme: dark)", scheme: slate, primary: blue grey }

markdown_extensions:
  - md_in_html
  - pymdownx.highlight
  - pymdownx.superfences
  - toc: { permalink: true }

plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          options:
            docstring_style: null
            extensions: [website/docstrings.py]
            filters: ["!^_"]
            heading_level: 2
            members_order: source
            merge_init_into_class: true
            separate_signature: true
            show_root_full_path: false
            show_root_heading: true
            show_signature_annotations: true
            show_source: false

# website/hooks.py makes the pages that are not in docs/, and adds the notebooks and the API.
nav:
  - Start:
      - Overview: index.md
      - install.md
      - course.md
      - searches.md
      - runs.md
      - views.md
  - Search:
      - games.md
      - classical.md
      - bandits.md
      - mcts.md
      - chance.md
  - Debugging:
      - debugging.md
      - diagnosis.md
      - traces.md
  - Five systems:
      - alphazero.md
      - neat.md
      - from-neat-python.md
      - proof-search.md
      - model-checking.md
      - progress.md
  - Your own work:
      - your-own.md
      - own-algorithm.md
      - own-view.md
      - experiments.md
      - files.md
  - The project:
      - benchmarks.md
      - architecture.md
