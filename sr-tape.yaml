golden:
  against: gauntlet
  scenarios:
    hub:
    inventory_warehouse: { inputs: golden/inputs/inventory_warehouse.jsonl, ticks: [41, 47] }
    occlusion_corridor: { inputs: golden/inputs/occlusion_corridor.jsonl, ticks: [26, 40] }
    interaction_gallery: { inputs: golden/inputs/interaction_gallery.jsonl, ticks: [31] }
    crowd_plaza: { inputs: golden/inputs/crowd_plaza.jsonl, ticks: [12, 100] }
    fog_theater: { inputs: golden/inputs/fog_theater.jsonl, ticks: [29, 39] }
    dialogue_room: { inputs: golden/inputs/dialogue_room.jsonl, ticks: [10, 18] }
    pause_chamber: { inputs: golden/inputs/pause_chamber.jsonl, ticks: [13, 20] }
    sprint_gauntlet: { inputs: golden/inputs/sprint_gauntlet.jsonl, ticks: [34] }
