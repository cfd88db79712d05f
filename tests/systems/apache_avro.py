"""Apache Avro's own Python library, which is the witness for every byte."""

import io
import json
import sys
import warnings
from typing import Any

# Debian's package is pure Python, and so also serves an interpreter that is not Debian's.
sys.path.append("/usr/lib/python3/dist-packages")
_avro = __import__("avro.compatibility") and __import__("avro.io")
warnings.filterwarnings("ignore", module="avro.*")

Schema = Any


def _parsed(schema: Schema) -> Any:
    # Version 1.11 fails on a null where a UUID may be. The mark changes no byte.
    return _avro.schema.parse(json.dumps(schema).replace('"logicalType": "uuid"', '"doc": "uuid"'))


def is_valid(schema: Schema) -> bool:
    try:
        _parsed(schema)
    except _avro.errors.AvroException:
        return False
    return True


def encode(schema: Schema, *data: object) -> list[bytes]:
    writer = _avro.io.DatumWriter(_parsed(schema))
    buffers = [io.BytesIO() for _ in data]
    for datum, buffer in zip(data, buffers):
        writer.write(datum, _avro.io.BinaryEncoder(buffer))
    return [each.getvalue() for each in buffers]


def decode(schema: Schema, datum: bytes) -> Any:
    buffer = io.BytesIO(datum)
    value = _avro.io.DatumReader(_parsed(schema)).read(_avro.io.BinaryDecoder(buffer))
    assert buffer.read() == b"", "bytes follow the datum"
    return value


def incompatibilities(reader: Schema, writer: Schema) -> list[str]:
    checker = _avro.compatibility.ReaderWriterCompatibilityChecker()
    return sorted(checker.get_compatibility(_parsed(reader), _parsed(writer)).messages)
