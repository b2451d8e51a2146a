title: The Gauntlet
items:
  - room: Inventory Warehouse
    check: A tenth item does not fit
    when:
      - { path: player_inventory, equals: 9 }
      - { path: current_monologue.text, contains: pockets are full }
  - room: Occlusion Corridor
    check: Someone out of sight is remembered
    when: { path: "entities[*]", has: { kind: Npc, observation: Remembered } }
  - room: Interaction Gallery
    check: The plaque can be read
    when: { path: current_monologue.text, contains: plaque }
  - room: Crowd Plaza
    check: Ten entities are in view at once
    when: { path: entities, atLeast: 10 }
  - room: Fog Theater
    check: A shape takes time to recognise
    when: { path: pending_recognitions, atLeast: 1 }
  - room: Dialogue Room
    check: Both thoughts on entering are shown
    when: { path: current_monologue.text, contains: stopped talking }
  - room: Pause Chamber
    check: The clock can be stopped
    when: { path: game_time.tick_rate, equals: Paused }
  - room: Sprint Gauntlet
    check: A sprinter is offered no interaction
    when:
      - { path: player_stance, equals: Sprint }
      - { path: "nearby_interactions[*]", absent: true }
  - check: Movement feels immediate
