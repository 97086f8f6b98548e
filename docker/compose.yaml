# One run with a container per node. See docs/cluster.md.
#   RUN=first ACTORS=4 SETTINGS="--steps 20M" docker compose -f docker/compose.yaml up --build
name: tapm

x-container: &container
  image: tapm
  platform: linux/amd64 # Launchpad and Reverb exist for no other
  pull_policy: never
  init: true
  volumes: [runs:/runs]
  stop_grace_period: 30s

x-node: &node
  <<: *container
  restart: on-failure:3

services:
  supervisor:
    <<: *container
    build:
      context: ..
      dockerfile: docker/Dockerfile
    depends_on: [replay, learner, evaluator, actor] # they wait for it, and it stops before them
    command: run --external-nodes --out "/runs/${RUN:-compose}" --actors ${ACTORS:-2} ${SETTINGS:-}
  replay:
    <<: *node
    hostname: replay
    command: [node, "/runs/${RUN:-compose}", replay]
  learner:
    <<: *node
    command: [node, "/runs/${RUN:-compose}", learner]
  evaluator:
    <<: *node
    command: [node, "/runs/${RUN:-compose}", evaluator]
  actor:
    <<: *node
    command: [node, "/runs/${RUN:-compose}", actor]
    deploy:
      replicas: ${ACTORS:-2}

networks:
  default:
    internal: true # the nodes need only each other

volumes:
  runs:
