site_name: Latentia
strict: true
hooks: [docs/hooks.py]
exclude_docs: hooks.py
validation: {anchors: warn, omitted_files: warn, unrecognized_links: warn}
theme:
  name: material
  font: false
  features: [navigation.sections, navigation.footer, content.code.copy]
markdown_extensions: [tables, pymdownx.highlight, pymdownx.superfences, {toc: {permalink: true}}]
plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          paths: [src]
          options:
            heading_level: 3
            inherited_members: true
            filters: ["!^_"]
            separate_signature: true
            show_root_heading: true
            show_root_full_path: false
            show_source: false
nav:
  - Home: index.md
  - A worked study: study.md
  - Choosing a method: choosing.md
  - Guides:
      - effects.md
      - rows.md
      - paper.md
      - designs.md
      - discovery.md
      - confidence.md
      - series.md
      - experiments.md
      - graphs.md
      - hidden-causes.md
      - models.md
      - root-causes.md
      - neural.md
      - bounds.md
      - simulation.md
      - tables.md
      - exchange.md
      - reports.md
  - Reference: [reference.md, api.md, saved-files.md, limits.md, changelog.md]
  - Background: [performance.md, peers.md, papers.md, architecture.md, contributing.md]
