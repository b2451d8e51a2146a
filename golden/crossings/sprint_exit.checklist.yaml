title: From the Crowd Plaza to the Occlusion Corridor, at a sprint
items:
  - room: Crowd Plaza
    check: A sprinter can interact with nobody in the crowd
    when:
      - { path: player_stance, equals: Sprint }
      - { path: nearby_interactions, equals: 0 }
  - room: Occlusion Corridor
    check: The sprint carries on through the doorway
    when: { path: player_stance, equals: Sprint }
  - room: Occlusion Corridor
    check: It ends at a walk, with the crowd out of sight and remembered
    atEnd: true
    when:
      - { path: player_stance, equals: Walk }
      - { path: "entities[*]", has: { kind: Npc, observation: Remembered } }
