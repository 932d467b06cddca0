"""MQTT, against mosquitto."""

import signal
import subprocess
import time

from service.rig import IS_LONG, Mosquitto, published, seabed_png, until


def stills(folder):
    return {"a": {"instrument": "sonar", "folder": folder, "settle_s": 0.1}}


def states(messages):
    return [content for topic, content, _ in list(messages) if topic == "edgegauge/rig/status"]


def add_pictures(service, folder, count):
    first = len(service.records())
    for number in range(first, first + count):
        (folder / f"{number}.png").write_bytes(seabed_png(number))
    until(lambda: len(service.records()) == first + count)


def test_results_of_an_outage_arrive_afterwards_in_order(processes, tmp_path):
    broker = Mosquitto(processes, tmp_path)
    messages = broker.subscribe()
    service = processes.serve(tmp_path, stills(tmp_path), mqtt={**broker.table, "heartbeat_s": 0.5})
    add_pictures(service, tmp_path, 3)
    until(lambda: any(topic == "edgegauge/rig/a/record" for topic, _, _ in list(messages)))

    broker.process.send_signal(signal.SIGSTOP)
    add_pictures(service, tmp_path, 30)
    broker.process.send_signal(signal.SIGCONT)
    until(lambda: published(messages) == service.entries())

    broker.stop()
    back_s = time.monotonic() + (60 if IS_LONG else 2)
    add_pictures(service, tmp_path, 30)
    until(lambda: service.events("mqtt: "))
    service.kill()
    service.start()
    add_pictures(service, tmp_path, 30)
    assert until(lambda: service.status()["outputs"]["mqtt"]["backlog"] >= 60)
    time.sleep(max(back_s - time.monotonic(), 0))
    broker.start()
    until(lambda: service.events("mqtt: it works again") and published(messages) == service.entries())
    assert [entry["seq"] for entry in published(messages)] == list(range(1, len(service.entries()) + 1))

    beats = len(states(messages))
    until(lambda: len(states(messages)) >= beats + 2)
    assert states(messages)[-1]["online"] and states(messages)[-1]["sources"]["a"]["records"] == 30
    service.kill()
    until(lambda: states(messages)[-1] == {"online": False})


def test_tls_and_passwords(processes, tmp_path):
    for name in "broker", "stranger":
        key = ["-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256", "-nodes", "-keyout", f"{name}.key"]
        subject = ["-subj", f"/CN={name}", "-addext", "subjectAltName=IP:127.0.0.1"]
        command = ["openssl", "req", "-x509", *key, *subject, "-out", f"{name}.pem"]
        subprocess.run(command, cwd=tmp_path, check=True, capture_output=True)
    subprocess.run(["mosquitto_passwd", "-c", "-b", "passwords", "me", "right-one"], cwd=tmp_path, check=True)
    files = {"certfile": "broker.pem", "keyfile": "broker.key", "password_file": "passwords"}
    broker = Mosquitto(processes, tmp_path, *(f"{key} {tmp_path / name}" for key, name in files.items()))

    def log_in(client):
        client.tls_set(tmp_path / "broker.pem")
        client.username_pw_set("me", "right-one")

    messages = broker.subscribe(log_in)
    good = {**broker.table, "ca_file": "broker.pem", "username": "me", "password": "right-one"}
    for wrong, words in (
        ({"ca_file": "stranger.pem"}, "certificate verify failed"),
        ({"password": "wrong-one"}, "refuses us"),
    ):
        service = processes.serve(tmp_path, stills(tmp_path), mqtt=good | wrong)
        until(lambda: service.events(words))
        service.stop()
        assert messages == []
    service = processes.serve(tmp_path, stills(tmp_path), mqtt=good)
    add_pictures(service, tmp_path, 1)
    until(lambda: published(messages) == service.entries())
    service.stop()
    until(lambda: states(messages)[-1] == {"online": False})
    assert "-one" not in service.log.read_text()
