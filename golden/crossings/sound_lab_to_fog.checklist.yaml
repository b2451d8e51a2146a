title: From the Sound Lab to the Fog Theater, by way of the hub
items:
  - room: Sound Lab
    check: The bell is heard through a wall
    when: { path: current_monologue.text, contains: far off }
  - room: Sound Lab
    check: The bell is heard close by
    when: { path: current_monologue.text, contains: right beside }
  - room: Fog Theater
    check: Nothing of the upper floor has come along
    atEnd: true
    when: { path: "entities[*].z", equals: 1, absent: true }
