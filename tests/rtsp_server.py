"""Settings for a mediamtx on loopback, whose one camera needs a password."""

PASSWORD = "pl4nted-s3cret"
_SETTINGS = """
logLevel: {log_level}
rtspAddress: 127.0.0.1:{port}
rtspTransports: [tcp]
rtmp: no
hls: no
webrtc: no
srt: no
authInternalUsers:
  - {{user: any, permissions: [{{action: publish}}]}}
  - {{user: viewer, pass: {password}, permissions: [{{action: read}}]}}
paths:
  cam:
"""


def mediamtx_settings(port, log_level):
    return _SETTINGS.format(port=port, password=PASSWORD, log_level=log_level)
