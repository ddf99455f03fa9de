# The built-in triggers. A key in the annotation holds a digest of `when`, so a change to one sends its message again.
trigger.on-created:
  - when: 'true'
    oncePer: app.metadata.name
    send: [app-created]
trigger.on-deleted:
  - when: app.metadata.deletionTimestamp != nil
    oncePer: app.metadata.name
    send: [app-deleted]
trigger.on-deployed:
  - when: app.status.operationState != nil and app.status.operationState.phase in ['Succeeded'] and app.status.health.status == 'Healthy'
    oncePer: app.status.operationState.syncResult?.revision ?? app.status.operationState.syncResult?.revisions
    send: [app-deployed]
trigger.on-health-degraded:
  - when: app.status.health.status == 'Degraded'
    send: [app-health-degraded]
trigger.on-sync-failed:
  - when: app.status.operationState != nil and app.status.operationState.phase in ['Error', 'Failed']
    send: [app-sync-failed]
trigger.on-sync-running:
  - when: app.status.operationState != nil and app.status.operationState.phase in ['Running']
    send: [app-sync-running]
trigger.on-sync-status-unknown:
  - when: app.status.sync.status == 'Unknown'
    send: [app-sync-status-unknown]
trigger.on-sync-succeeded:
  - when: app.status.operationState != nil and app.status.operationState.phase in ['Succeeded']
    send: [app-sync-succeeded]

# One template serves them all. Each field can read the variables of `prelude`, in which a variant's values stand.
variants:
  app-created: {WHAT: was created, COLOUR: "#2f6fed", TONE: Accent, STATE: ""}
  app-deleted: {WHAT: is being deleted, COLOUR: "#6b7280", TONE: Default, STATE: ""}
  app-deployed: {WHAT: is deployed and healthy, COLOUR: "#1a8f4c", TONE: Good, STATE: success}
  app-health-degraded: {WHAT: is degraded, COLOUR: "#d92d20", TONE: Attention, STATE: failure}
  app-sync-failed: {WHAT: failed to sync, COLOUR: "#d92d20", TONE: Attention, STATE: failure}
  app-sync-running: {WHAT: is syncing, COLOUR: "#2f6fed", TONE: Accent, STATE: pending}
  app-sync-status-unknown: {WHAT: cannot be compared with its source, COLOUR: "#d97706", TONE: Warning, STATE: error}
  app-sync-succeeded: {WHAT: has synced, COLOUR: "#1a8f4c", TONE: Good, STATE: success}

prelude: |-
  {{- $name := .app.metadata.name }}
  {{- $title := print $name " WHAT" }}
  {{- $sync := dig "status" "operationState" dict .app }}
  {{- $revision := dig "syncResult" "revision" (dig "syncResult" "revisions" list $sync | join ", ") $sync }}
  {{- $status := dig "status" "sync" "status" "Unknown" .app }}
  {{- $health := dig "status" "health" "status" "Unknown" .app }}
  {{- $why := "" }}
  {{- if eq "EVENT" "app-sync-failed" }}{{ $why = dig "message" "" $sync }}{{ end }}
  {{- if eq "EVENT" "app-sync-status-unknown" }}
  {{- range .app.status.conditions }}{{ $why = print $why " " .message }}{{ end }}
  {{- end }}
  {{- $why = trunc 1500 (trim $why) }}
  {{- $link := "" }}
  {{- with .context.argocdUrl }}{{ $link = print . "/applications/" $.app.metadata.namespace "/" $name }}{{ end }}
  {{- $facts := list (list "Sync" $status) (list "Health" $health) }}
  {{- with $revision }}{{ $facts = append $facts (list "Revision" .) }}{{ end -}}

template:
  message: "{{ $title }}{{ with $why }}: {{ . }}{{ end }}"
  email:
    subject: "{{ $title }}"
    body: |
      {{ $title }}.
      {{ with $why }}
      {{ . }}
      {{ end }}
      {{ range $facts }}{{ first . }}: {{ last . }}
      {{ end }}{{ with $link }}
      {{ . }}{{ end }}
  slack:
    text: "{{ $title }}"
    attachments: |
      [{"color": "COLOUR", "fallback": "{{ $title }}", "title": "{{ $name }}", "title_link": "{{ $link }}",
        "text": "{{ $why | replace "&" "&amp;" | replace "<" "&lt;" | replace ">" "&gt;" }}",
        "fields": [{{ range $n, $fact := $facts }}{{ if $n }},{{ end }}
          {"title": "{{ first $fact }}", "value": "{{ last $fact }}", "short": true}{{ end }}]}]
  teams: &teams
    title: "{{ $title }}"
    text: '{{ $why | default (print "Project " .app.spec.project) }}'
    themeColor: COLOUR
    facts: |
      [{{ range $n, $fact := $facts }}{{ if $n }},{{ end }}
        {"name": "{{ first $fact }}", "value": "{{ last $fact }}"}{{ end }}]
    potentialAction: |
      {{ with $link }}[{"@type": "OpenUri", "name": "Open", "targets": [{"os": "default", "uri": "{{ . }}"}]}]{{ end }}
  teams-workflows:
    <<: *teams
    themeColor: TONE
  github:
    status:
      state: STATE
      label: "deploy/{{ $name }}"
      targetURL: "{{ $link }}"
  webhook:
    "*":
      method: POST
      body: |
        {"event": "EVENT", "text": "{{ $title }}{{ with $why }}: {{ . }}{{ end }}", "application": "{{ $name }}",
         "namespace": "{{ .app.metadata.namespace }}", "project": "{{ .app.spec.project }}", "sync": "{{ $status }}",
         "health": "{{ $health }}", "revision": "{{ $revision }}", "url": "{{ $link }}"}
