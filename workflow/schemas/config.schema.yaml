# Written by `python -m tailwise.pipeline.schema`.
$defs:
  Controlled:
    additionalProperties: false
    properties:
      repeats: {minimum: 1, title: Repeats, type: integer}
      learner: {$ref: '#/$defs/Learner'}
      fit_target:
        enum: [inverse, log]
        title: Fit Target
        type: string
      leak_test_users: {title: Leak Test Users, type: boolean}
      drop_empty_users: {title: Drop Empty Users, type: boolean}
      simulated: {$ref: '#/$defs/Simulated'}
    title: Controlled
    type: object
  Data:
    additionalProperties: false
    properties:
      methods:
        items: {type: string}
        title: Methods
        type: array
      seeds:
        items: {minimum: 0, type: integer}
        minItems: 1
        title: Seeds
        type: array
      experiments:
        items: {type: string}
        title: Experiments
        type: array
      settings:
        additionalProperties: {additionalProperties: true, type: object}
        title: Settings
        type: object
      variants:
        additionalProperties:
          additionalProperties: {additionalProperties: true, type: object}
          type: object
        title: Variants
        type: object
      ablations:
        additionalProperties:
          additionalProperties: {additionalProperties: true, type: object}
          type: object
        title: Ablations
        type: object
      equal_terms: {$ref: '#/$defs/EqualTerms'}
      text_terms: {$ref: '#/$defs/TextTerms'}
      train: {minLength: 1, title: Train, type: string}
      test: {minLength: 1, title: Test, type: string}
      train_labels: {minLength: 1, title: Train Labels, type: string}
      test_labels: {minLength: 1, title: Test Labels, type: string}
      label_text: {title: Label Text}
      filter_pairs: {minLength: 1, title: Filter Pairs, type: string}
      test_share: {exclusiveMaximum: 1, exclusiveMinimum: 0, title: Test Share, type: number}
      split_seed: {minimum: 0, title: Split Seed, type: integer}
      options:
        additionalProperties:
          anyOf:
          - {type: string}
          - {type: integer}
          - {type: boolean}
        title: Options
        type: object
      title: {minLength: 1, title: Title, type: string}
      synthetic: {title: Synthetic, type: boolean}
      features:
        enum: [raw, unit, tfidf, log-tfidf]
        title: Features
        type: string
      tail_fraction: {exclusiveMinimum: 0, maximum: 1, title: Tail Fraction, type: number}
      tail_at_most: {minimum: 1, title: Tail At Most, type: integer}
      propensities: {additionalProperties: true, title: Propensities, type: object}
    title: Data
    type: object
  EqualTerms:
    additionalProperties: false
    properties:
      trials: {minimum: 1, title: Trials, type: integer}
      features:
        items:
          enum: [raw, unit, tfidf, log-tfidf]
          type: string
        minItems: 1
        title: Features
        type: array
      labels:
        items:
          enum: [tail, all]
          type: string
        minItems: 1
        title: Labels
        type: array
      ranges:
        additionalProperties:
          additionalProperties:
            items: {}
            minItems: 1
            type: array
          type: object
        title: Ranges
        type: object
      methods:
        items: {type: string}
        title: Methods
        type: array
      split_methods:
        items: {type: string}
        title: Split Methods
        type: array
    title: EqualTerms
    type: object
  Figure:
    additionalProperties: false
    properties:
      title: {minLength: 1, title: Title, type: string}
      caption: {minLength: 1, title: Caption, type: string}
      methods:
        items: {minLength: 1, type: string}
        title: Methods
        type: array
      terms:
        enum: [as-published, equal-terms]
        title: Terms
        type: string
      datasets:
        items: {type: string}
        title: Datasets
        type: array
      metrics:
        items: {minLength: 1, type: string}
        title: Metrics
        type: array
      labels:
        items: {minLength: 1, type: string}
        minItems: 1
        title: Labels
        type: array
      against: {minLength: 1, title: Against, type: string}
      intervals: {title: Intervals, type: boolean}
    title: Figure
    type: object
  Final:
    additionalProperties: false
    properties:
      labels:
        enum: [all, tail]
        title: Labels
        type: string
      metric: {minLength: 1, title: Metric, type: string}
      methods:
        items: {type: string}
        title: Methods
        type: array
      calibrate: {title: Calibrate, type: boolean}
    title: Final
    type: object
  Learner:
    additionalProperties: false
    properties:
      penalty:
        items: {minimum: 0, type: number}
        minItems: 1
        title: Penalty
        type: array
      step: {exclusiveMinimum: 0, title: Step, type: number}
      batch: {minimum: 1, title: Batch, type: integer}
      epochs: {minimum: 1, title: Epochs, type: integer}
      patience: {minimum: 1, title: Patience, type: integer}
    title: Learner
    type: object
  Plugin:
    additionalProperties: false
    properties:
      class: {minLength: 1, title: Class, type: string}
      command:
        anyOf:
        - {minLength: 1, type: string}
        - items: {type: string}
          minItems: 1
          type: array
        title: Command
      example: {minLength: 1, title: Example, type: string}
      title: {minLength: 1, title: Title, type: string}
      settings: {additionalProperties: true, title: Settings, type: object}
      search_space:
        additionalProperties:
          items: {}
          minItems: 1
          type: array
        title: Search Space
        type: object
      probabilities: {title: Probabilities, type: boolean}
      raw_text: {title: Raw Text, type: boolean}
      options:
        additionalProperties:
          anyOf:
          - {type: string}
          - {type: integer}
          - {type: boolean}
        title: Options
        type: object
      conda: {minLength: 1, title: Conda, type: string}
      resources:
        additionalProperties:
          anyOf:
          - {type: integer}
          - {type: string}
        title: Resources
        type: object
    title: Plugin
    type: object
  Predictions:
    additionalProperties: false
    properties:
      files:
        additionalProperties: {minLength: 1, type: string}
        title: Files
        type: object
      title: {minLength: 1, title: Title, type: string}
      probabilities: {title: Probabilities, type: boolean}
      options:
        additionalProperties:
          anyOf:
          - {type: string}
          - {type: integer}
          - {type: boolean}
        title: Options
        type: object
    required: [files]
    title: Predictions
    type: object
  Presets:
    additionalProperties: false
    description: Each is checked as a config of its own.
    properties:
      demo: {additionalProperties: true, title: Demo, type: object}
      paper: {additionalProperties: true, title: Paper, type: object}
    title: Presets
    type: object
  Repeated:
    additionalProperties: false
    properties:
      repeats: {minimum: 1, title: Repeats, type: integer}
      learner: {$ref: '#/$defs/Learner'}
    title: Repeated
    type: object
  Show:
    additionalProperties: false
    properties:
      tables:
        additionalProperties: {$ref: '#/$defs/Table'}
        title: Tables
        type: object
      figures:
        additionalProperties: {$ref: '#/$defs/Figure'}
        title: Figures
        type: object
      papers: {title: Papers, type: boolean}
      texts: {title: Texts, type: boolean}
    title: Show
    type: object
  Simulated:
    additionalProperties: false
    properties:
      users: {minimum: 20, title: Users, type: integer}
      items: {minimum: 20, title: Items, type: integer}
    title: Simulated
    type: object
  Table:
    additionalProperties: false
    properties:
      title: {minLength: 1, title: Title, type: string}
      caption: {minLength: 1, title: Caption, type: string}
      methods:
        items: {minLength: 1, type: string}
        title: Methods
        type: array
      terms:
        enum: [as-published, equal-terms]
        title: Terms
        type: string
      datasets:
        items: {type: string}
        title: Datasets
        type: array
      metrics:
        items: {minLength: 1, type: string}
        title: Metrics
        type: array
      labels:
        items: {minLength: 1, type: string}
        minItems: 1
        title: Labels
        type: array
      against: {minLength: 1, title: Against, type: string}
      intervals: {title: Intervals, type: boolean}
      differences: {title: Differences, type: boolean}
    title: Table
    type: object
  TailSizes:
    additionalProperties: false
    properties:
      fractions:
        items: {exclusiveMinimum: 0, maximum: 1, type: number}
        title: Fractions
        type: array
      methods:
        items: {type: string}
        title: Methods
        type: array
    title: TailSizes
    type: object
  TextSplits:
    additionalProperties: false
    properties:
      thesaurus:
        items: {minLength: 1, type: string}
        title: Thesaurus
        type: array
      with-dev:
        items: {minLength: 1, type: string}
        title: With-Dev
        type: array
    title: TextSplits
    type: object
  TextTerms:
    additionalProperties: false
    properties:
      without:
        additionalProperties: {additionalProperties: true, type: object}
        title: Without
        type: object
      variants:
        additionalProperties:
          additionalProperties: {additionalProperties: true, type: object}
          type: object
        title: Variants
        type: object
      skip:
        items: {type: string}
        title: Skip
        type: array
      splits: {$ref: '#/$defs/TextSplits'}
    title: TextTerms
    type: object
additionalProperties: false
properties:
  methods:
    items: {type: string}
    title: Methods
    type: array
  seeds:
    items: {minimum: 0, type: integer}
    minItems: 1
    title: Seeds
    type: array
  experiments:
    items: {type: string}
    title: Experiments
    type: array
  settings:
    additionalProperties: {additionalProperties: true, type: object}
    title: Settings
    type: object
  variants:
    additionalProperties:
      additionalProperties: {additionalProperties: true, type: object}
      type: object
    title: Variants
    type: object
  ablations:
    additionalProperties:
      additionalProperties: {additionalProperties: true, type: object}
      type: object
    title: Ablations
    type: object
  equal_terms: {$ref: '#/$defs/EqualTerms'}
  text_terms: {$ref: '#/$defs/TextTerms'}
  datasets:
    items: {type: string}
    title: Datasets
    type: array
  name: {title: Name, type: string}
  data:
    additionalProperties: {$ref: '#/$defs/Data'}
    title: Data
    type: object
  plugins:
    additionalProperties: {$ref: '#/$defs/Plugin'}
    title: Plugins
    type: object
  predictions:
    additionalProperties: {$ref: '#/$defs/Predictions'}
    title: Predictions
    type: object
  mirror:
    anyOf:
    - {type: string}
    - {type: 'null'}
    title: Mirror
  addresses:
    items: {minLength: 1, type: string}
    title: Addresses
    type: array
  ks:
    items: {minimum: 1, type: integer}
    minItems: 1
    title: Ks
    type: array
  beta: {exclusiveMinimum: 0, title: Beta, type: number}
  depth: {minimum: 1, title: Depth, type: integer}
  compare_with:
    items: {type: string}
    title: Compare With
    type: array
  unstable_methods:
    items: {type: string}
    title: Unstable Methods
    type: array
  show: {$ref: '#/$defs/Show'}
  final: {$ref: '#/$defs/Final'}
  tuned:
    additionalProperties: {additionalProperties: true, type: object}
    title: Tuned
    type: object
  swept_method: {title: Swept Method, type: string}
  sweeps:
    additionalProperties:
      anyOf:
      - additionalProperties:
          items: {}
          type: array
        type: object
      - items: {}
        type: array
    title: Sweeps
    type: object
  head_sample: {minimum: 1, title: Head Sample, type: integer}
  tail_sizes: {$ref: '#/$defs/TailSizes'}
  split_methods:
    items: {type: string}
    title: Split Methods
    type: array
  controlled: {$ref: '#/$defs/Controlled'}
  missing_labels: {$ref: '#/$defs/Repeated'}
  shards: {title: Shards}
  shard_seconds: {exclusiveMinimum: 0, title: Shard Seconds, type: number}
  threads: {title: Threads}
  finished_only: {title: Finished Only, type: boolean}
  presets: {$ref: '#/$defs/Presets'}
title: Config
type: object
