# An example configuration. docs/configuration.md describes every key.
#
#   ERP_PASSWORD=... SEARCH_TOKEN=... sdgate check deploy/sdgate.example.yaml

collections:
  # A URL is enough: an overview, collection or fragments feed.
  thesaurus:
    poll:
      url: https://topics.example/sdshare/collection.jsp?topicmap=thesaurus.xtm

  customers:
    poll:
      url: https://erp.example/sdshare/
      collection: Customer data       # which one, since this overview lists several
      interval: 2s
      concurrency: 8                  # fragment requests in flight
      notFound: delete                # this source answers 404 for a deleted resource
      allowHosts: [files.erp.example] # its fragment links lead there
      auth:
        basic:
          username: sdgate
          password: ${env:ERP_PASSWORD}
      # tls:
      #   ca: ${file:/secrets/ca.pem}
      #   cert: ${file:/secrets/tls.crt}
      #   key: ${file:/secrets/tls.key}

  # Only the companies, and never their bank accounts.
  companies:
    view:
      of: customers
      types: [http://example.org/ns#Company]
      omit: [http://example.org/ns#account]

subscribers:
  # Is sent that view as JSON, in at most five requests a second.
  partner:
    url: https://partner.example/push
    collections: [companies]
    format: json
    context: {"@vocab": "http://example.org/ns#"}
    rate: 5/s

  # Is sent all that the logs hold, and then every change at once.
  search:
    url: https://search.example/push
    collections: [thesaurus, customers]
    auth:
      bearer: ${env:SEARCH_TOKEN}

  # Is sent only what changes from now on, in few and large requests.
  warehouse:
    url: https://warehouse.example/sdshare/push
    collections: [customers]
    start: now
    batch: {entries: 1000, bytes: 5000000, wait: 10s}
    timeout: 2m
    onReject: block                   # wait at a rejected fragment, and do not go on without it
