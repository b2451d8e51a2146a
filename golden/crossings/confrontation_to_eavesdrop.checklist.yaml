title: From the Confrontation Stage to the Eavesdrop Alcove, and back
items:
  - room: Confrontation Stage
    check: With nothing to go on, the suspect is only a person of interest
    when: { path: "entities[entity_id=12].relationship", equals: PersonOfInterest }
  - room: Eavesdrop Alcove
    check: The whisper is overheard
    when: { path: current_monologue.text, contains: took the money }
  - room: Confrontation Stage
    check: Confronted with it, he turns hostile
    atEnd: true
    when: { path: "entities[entity_id=12].relationship", equals: Hostile }
