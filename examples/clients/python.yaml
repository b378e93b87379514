# For openapi-python-client. It knows no text formats, so it is told to send them as files.
content_type_overrides:
  text/csv: application/octet-stream
  text/turtle: application/octet-stream
  application/rdf+xml: application/octet-stream
  application/n-triples: application/octet-stream
