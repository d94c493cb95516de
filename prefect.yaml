# Deployments of medgloss's flows, for a worker that has medgloss installed. See docs/prefect.md.
name: medgloss

pull:
  - prefect.deployments.steps.set_working_directory:
      directory: "{{ $MEDGLOSS_WORKSPACE }}"

definitions:
  shared: &shared
    work_pool:
      name: medgloss
      job_variables:
        env:
          DO_NOT_TRACK: "1"
    concurrency_limit:
      limit: 1
      collision_strategy: ENQUEUE
    parameters: &parameters
      workspace: "{{ $MEDGLOSS_WORKSPACE }}"

deployments:
  - <<: *shared
    name: nightly
    entrypoint: medgloss.flows.nightly.nightly
    schedules:
      - cron: "0 2 * * *"
        timezone: UTC
  - <<: *shared
    name: nightly-retrain
    entrypoint: medgloss.flows.nightly.nightly
    parameters:
      <<: *parameters
      retrain: true
  - <<: *shared
    name: run
    entrypoint: medgloss.flows.annotate.run
  - <<: *shared
    name: ingest-terminology
    entrypoint: medgloss.flows.ingest.ingest_terminology
  - <<: *shared
    name: ingest-corpus
    entrypoint: medgloss.flows.ingest.ingest_corpus
  - <<: *shared
    name: ingest-query
    entrypoint: medgloss.flows.ingest.ingest_query
  - <<: *shared
    name: ingest-labels
    entrypoint: medgloss.flows.ingest.ingest_labels
  - <<: *shared
    name: substitute
    entrypoint: medgloss.flows.substitute.substitute
  - <<: *shared
    name: preprocess
    entrypoint: medgloss.flows.preprocess.preprocess
  - <<: *shared
    name: train-word2vec
    entrypoint: medgloss.flows.train.train_word2vec
  - <<: *shared
    name: train-tagger
    entrypoint: medgloss.flows.train.train_tagger
  - <<: *shared
    name: train-senses
    entrypoint: medgloss.flows.train.train_senses
  - <<: *shared
    name: train-linker
    entrypoint: medgloss.flows.train.train_linker
  - <<: *shared
    name: learn
    entrypoint: medgloss.flows.learn.learn
  - <<: *shared
    name: distil
    entrypoint: medgloss.flows.learn.distil
  - <<: *shared
    name: evaluate-tagger
    entrypoint: medgloss.flows.evaluate.evaluate_tagger
  - <<: *shared
    name: evaluate-senses
    entrypoint: medgloss.flows.evaluate.evaluate_senses
  - <<: *shared
    name: evaluate-linker
    entrypoint: medgloss.flows.evaluate.evaluate_linker
  - <<: *shared
    name: evaluate-pipeline
    entrypoint: medgloss.flows.evaluate.evaluate_pipeline
  - <<: *shared
    name: prepare-linking
    entrypoint: medgloss.flows.link.prepare_linking
  - <<: *shared
    name: annotate
    entrypoint: medgloss.flows.annotate.annotate
  - <<: *shared
    name: compact
    entrypoint: medgloss.flows.compact.compact
