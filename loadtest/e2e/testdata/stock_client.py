"""Writes a drive and reads its events, with nothing of Milepost's but its addresses."""

import os
import time
from datetime import datetime, timedelta, timezone

from confluent_kafka import Consumer, Producer
from confluent_kafka.schema_registry import SchemaRegistryClient
from confluent_kafka.schema_registry.avro import AvroDeserializer, AvroSerializer
from confluent_kafka.serialization import MessageField, SerializationContext

INPUT, EVENTS, VEHICLE = "milepost.fleet.in", "milepost.fleet.events", "python-van"


def kafka(user: str, password_variable: str) -> dict[str, str]:
    settings = {"bootstrap.servers": os.environ["KAFKA"]}
    if password := os.environ.get(password_variable):
        settings |= {"security.protocol": "SASL_PLAINTEXT", "sasl.mechanism": "PLAIN",
                     "sasl.username": user, "sasl.password": password}
    return settings


registry = SchemaRegistryClient({"url": os.environ["REGISTRY"]})
serialize = AvroSerializer(registry, registry.get_latest_version(INPUT + "-value").schema.schema_str)
start = datetime(2026, 5, 4, 8, tzinfo=timezone.utc)
times = [start + timedelta(seconds=s) for s in range(60)]
chunk = {
    "movement": [{"time": t, "lat": 50 + s * 10 / 111_195, "lon": 8.0, "speed_kph": 36.0} for s, t in enumerate(times)],
    "status": [{"time": times[0], "engine_on": True}, {"time": times[-1], "engine_on": False}],
    "complete": True,
    "final": True,
}
producer = Producer(kafka("admin", "ADMIN_TOKEN"))
producer.produce(INPUT, key=VEHICLE, value=serialize({"body": chunk}, SerializationContext(INPUT, MessageField.VALUE)))
assert producer.flush(30) == 0

deserialize = AvroDeserializer(registry)
consumer = Consumer(kafka("consumer", "CONSUMER_PASSWORD") | {
    "group.id": "billing", "isolation.level": "read_committed", "auto.offset.reset": "earliest"})
consumer.subscribe([EVENTS])
deadline = time.monotonic() + 60
while time.monotonic() < deadline:
    message = consumer.poll(1)
    if message is None or message.key() != VEHICLE.encode():
        continue
    event = deserialize(message.value(), SerializationContext(EVENTS, MessageField.VALUE))
    if event["type"] == "trip_ended":
        print(event["type"], round(event["distance_m"]))
        break
    print(event["type"])
consumer.close()
