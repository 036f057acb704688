# See docs/deployment.md. Settings go in .env; docker/example.env shows how.
name: oddwatch

x-confined: &confined
  init: true
  restart: unless-stopped
  cap_drop: [ALL]
  security_opt: ["no-new-privileges:true"]
  logging: {driver: local} # Docker's default keeps logs for ever.

x-service: &service
  <<: *confined
  hostname: oddwatch
  env_file: [{path: .env, required: false}]
  ports: ["${PUBLISH_AT:-127.0.0.1:8420}:8420"]
  volumes: [data:/data, cache:/cache, ./models:/models]
  shm_size: 1gb # For Ray.
  depends_on:
    store-access: {condition: service_completed_successfully}

services:
  oddwatch:
    <<: *service
    build: {context: ., target: cpu}

  # Lets the image's group write to models/, whoever owns the checkout, and exits.
  store-access:
    <<: *confined
    image: debian:bookworm-slim
    command: [sh, -c, "chgrp 10001 /models && chmod g+rwx /models || true"] # The service can do without.
    restart: "no"
    cap_add: [CHOWN, FOWNER]
    network_mode: none
    volumes: [./models:/models]

  # Takes the place of `oddwatch`: docker compose --profile gpu up --scale oddwatch=0
  oddwatch-gpu:
    <<: *service
    profiles: [gpu]
    build: {context: ., target: cuda}
    environment: {ODDWATCH_DEVICE: "${ODDWATCH_DEVICE:-cuda}"}
    networks:
      default: {aliases: [oddwatch]}
    deploy:
      resources:
        reservations:
          devices: [{driver: nvidia, count: all, capabilities: [gpu]}]

  mediamtx:
    <<: *confined
    profiles: [demo]
    image: bluenviron/mediamtx:1.17.1
    user: "65534:65534"
    volumes: [./docker/mediamtx.yml:/mediamtx.yml:ro]

  demo-camera:
    <<: *confined
    profiles: [demo]
    build: {context: ., target: cpu}
    entrypoint: [python, /docker/demo_camera.py, "rtsp://mediamtx:8554/plaza", "http://oddwatch:8420"]
    environment: {ODDWATCH_TOKEN: "${ODDWATCH_TOKEN:-}"}
    volumes: [data:/data:ro, ./models:/models]
    healthcheck: {disable: true}
    depends_on: [mediamtx, oddwatch]

  mosquitto:
    <<: *confined
    profiles: [mqtt]
    image: eclipse-mosquitto:2.0
    user: mosquitto
    entrypoint: [sh, /docker/start-mosquitto]
    environment:
      ODDWATCH_ALERTS__MQTT__USERNAME: ${ODDWATCH_ALERTS__MQTT__USERNAME:-}
      ODDWATCH_ALERTS__MQTT__PASSWORD: ${ODDWATCH_ALERTS__MQTT__PASSWORD:-}
    ports: ["${PUBLISH_MQTT_AT:-127.0.0.1:1883}:1883"]
    volumes: [./docker:/docker:ro]

  ray-worker:
    <<: *confined
    profiles: [ray]
    build: {context: ., target: cpu}
    command: [node, --join, "oddwatch:6379"]
    environment: {RAY_AUTH_TOKEN: "${RAY_AUTH_TOKEN:-}"}
    shm_size: 1gb
    healthcheck: {disable: true}
    deploy: {replicas: 2}

volumes:
  data:
  cache:
