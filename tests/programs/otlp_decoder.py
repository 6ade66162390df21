"""otlp_decoder.py traces|metrics turns an OTLP request on stdin into JSON, with OpenTelemetry's own definitions."""

import sys

from google.protobuf.json_format import MessageToJson
from opentelemetry.proto.collector.metrics.v1.metrics_service_pb2 import ExportMetricsServiceRequest
from opentelemetry.proto.collector.trace.v1.trace_service_pb2 import ExportTraceServiceRequest

KINDS = {"traces": ExportTraceServiceRequest, "metrics": ExportMetricsServiceRequest}

request = KINDS[sys.argv[1]].FromString(sys.stdin.buffer.read())
size = request.ByteSize()
request.DiscardUnknownFields()
assert request.ByteSize() == size, "the request has a field that OTLP does not define"
print(MessageToJson(request))
