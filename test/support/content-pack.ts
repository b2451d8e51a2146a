const DISTRICT = 'content/campaigns/main/districts/transit';

/** A sound pack in which every kind of reference occurs. */
export const CONTENT_PACK: Record<string, string> = {
  'content/global/knowledge/cargo.yaml': 'facts:\n  - fact_id: cargo.missing\n  - fact_id: cargo.found\n',
  ...Object.fromEntries(
    Object.entries({
      'district.yaml': 'locations:\n  - bar\n  - dock\nnpc_count: 3\n',
      'locations/bar.yaml': 'name: Le Café\n',
      'locations/dock.yml': '',
      'npcs/clerk.yaml':
        'canonical_id: npc:clerk\nrelationships:\n  - target: npc:pilot\ntriangle_membership: [debts]\ninformation:\n  knows: [cargo.missing]\n',
      'npcs/pilot.yaml':
        'canonical_id: npc:pilot\nrelationships:\n  - &friend { target: npc:clerk }\n  - <<: *friend\n',
      'npcs/porter.yaml': 'canonical_id: npc:porter\n',
      'triangles/debts.yaml': 'members:\n  - npc: npc:clerk\n  - npc: npc:pilot\n',
      'templates/bar.yaml': 'roles:\n  - id: barkeep\n',
      'routines/clerk.yaml': 'day:\n  - { at: 8, location: dock }\n',
      'dialogue/bar/clerk.yaml':
        'location: bar\nrole: barkeep\nlines:\n  - id: greet\n  - id: confide\n    knowledge_grant: { fact_id: cargo.found }\n',
      'monologue/idle.yaml':
        'location: general\nlines:\n  - prerequisites:\n      facts: [{ fact_id: cargo.found }]\n      relationship: { target: npc:clerk }\n      entity_attributes: [{ entity: npc:pilot }]\n',
    }).map(([name, text]) => [`${DISTRICT}/${name}`, text]),
  ),
};

export function inDistrict(name: string): string {
  return `${DISTRICT}/${name}`;
}
