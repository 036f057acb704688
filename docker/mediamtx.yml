# One RTSP path for the demo camera. Only the other containers can reach it.
rtspTransports: [tcp]
rtmp: false
hls: false
webrtc: false
srt: false
paths:
  plaza:
