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
    parameters:
      workspace: "{{ $MEDGLOSS_WORKSPACE }}"

deployments:
  - <<: *shared
    name: run
    entrypoint: medgloss.flows.annotate.run
  - <<: *shared
    name: annotate
    entrypoint: medgloss.flows.annotate.annotate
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
