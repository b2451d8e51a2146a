import { expect } from 'vitest';
import { checkContent } from '../../workshop/content/content.ts';
import { CONTENT_PACK, inDistrict } from '../support/content-pack.ts';
import { it, toy } from '../support/fixtures.ts';
import { SAVED_FORMS } from '../support/saved-forms.ts';

function writePack(box, changes = {}, save = (text) => text) {
  for (const [name, text] of Object.entries({ ...CONTENT_PACK, ...changes })) box.write(name, save(text));
}

const changed = (name, from, to) => ({ [inDistrict(name)]: (CONTENT_PACK[inDistrict(name)] ?? '').replace(from, to) });
const check = (box, config = {}) =>
  checkContent({ config, base: box.dir, reporter: { warn: () => undefined } }, box.path('content'), false);

it.for([['nothing odd', (text) => text], ...SAVED_FORMS])('passes a sound pack with %s', async ([, save], { box }) => {
  writePack(box, {}, (text) => text && save(text));
  expect(await check(box)).toMatchObject({ files: 12, problems: [], referencesChecked: true });
});

it.for([
  [
    'canonical_id_uniqueness',
    'npcs/porter.yaml',
    'porter',
    'pilot',
    1,
    /^XREF ERROR: duplicate canonical_id "npc:pilot" -- Defined in: .*pilot.yaml:1 -- Duplicate in: /,
  ],
  [
    'relationship_target_resolution',
    'npcs/porter.yaml',
    /$/,
    'relationships:\n  - target: npc:pilott\n',
    3,
    /Known canonical_ids: npc:clerk, npc:pilot, npc:porter -- Did you mean "npc:pilot"\?$/,
  ],
  [
    'location_slug_resolution',
    'district.yaml',
    'npc_count',
    '  - alley\nnpc_count',
    4,
    /"alley" not found .* Expected file: .*locations\/alley.yaml$/,
  ],
  [
    'dialogue_location_resolution',
    'dialogue/bar/clerk.yaml',
    'bar\n',
    'baar\n',
    1,
    /not in district .* District locations: bar, dock -- Did you mean "bar"/,
  ],
  [
    'fact_id_resolution',
    'npcs/clerk.yaml',
    'missing',
    'mising',
    6,
    /^XREF ERROR: unknown fact_id .* 2 defined -- Did you mean "cargo.missing"/,
  ],
  ['fact_id_resolution', 'dialogue/bar/clerk.yaml', 'found', 'sold', 6, /"cargo.sold"/],
  ['fact_id_resolution', 'monologue/idle.yaml', 'found', 'sold', 4, /"cargo.sold"/],
  [
    'triangle_membership_resolution',
    'npcs/clerk.yaml',
    'debts',
    'love',
    4,
    /triangle "love" not found .* Available triangles: debts$/,
  ],
  [
    'npc_count_accuracy',
    'district.yaml',
    '3',
    '4',
    4,
    /^XREF WARNING: npc_count mismatch -- Declared: 4 -- Actual NPC files: 3/,
  ],
  [
    'dialogue_line_id_uniqueness',
    'dialogue/bar/clerk.yaml',
    'confide',
    'greet',
    5,
    /First: line 4 -- Duplicate: line 5$/,
  ],
  [
    'bidirectional_relationship_consistency',
    'npcs/porter.yaml',
    /$/,
    'relationships: [{ target: npc:pilot }]\n',
    2,
    /^XREF WARNING: npc:porter has relationship to npc:pilot but no reciprocal found/,
  ],
  ['triangle_member_resolution', 'triangles/debts.yaml', 'pilot', 'ghost', 3, /^XREF ERROR/],
  ['dialogue_role_resolution', 'dialogue/bar/clerk.yaml', 'barkeep', 'bouncer', 2, /Known roles: barkeep/],
  ['monologue_location_resolution', 'monologue/idle.yaml', 'general', 'moon', 1, /^XREF ERROR/],
  ['monologue_prerequisite_resolution', 'monologue/idle.yaml', 'clerk', 'ghost', 5, /^XREF ERROR/],
  ['monologue_prerequisite_resolution', 'monologue/idle.yaml', 'pilot', 'ghost', 6, /^XREF ERROR/],
  ['routine_location_resolution', 'routines/clerk.yaml', 'dock', 'moon', 2, /^XREF ERROR/],
  ['unlisted_location', 'locations/attic.yaml', '', '', 1, /^XREF WARNING/],
  ['schema', 'npcs/clerk.yaml', '[debts]', 'debts', 4, /triangle_membership must be array/],
  ['yaml', 'npcs/clerk.yaml', '[debts]', '[debts]]', 4, /^YAML ERROR: .*clerk.yaml:4: /],
])('trips %s alone with a change to %s', async ([name, file, from, to, line, message], { box }) => {
  writePack(box, changed(file, from, to));
  expect((await check(box)).problems).toMatchObject([
    { check: name, file: box.path(inDistrict(file)), line, message: expect.stringMatching(message) },
  ]);
});

it("uses the pack's own schemas", async ({ box }) => {
  const schema = {
    $schema: 'https://json-schema.org/draft/2020-12/schema',
    properties: { members: {} },
    additionalProperties: false,
  };
  writePack(box, {
    'content/schemas/triangle.schema.json': JSON.stringify(schema),
    ...changed('triangles/debts.yaml', 'members', '\nmembres'),
  });
  expect(await box.run('content', 'content')).toMatchObject({
    code: 1,
    stdout: expect.stringMatching(
      /^SCHEMA ERROR: .*Did you mean "members"\? -- In: content\/.*debts.yaml:2\nSchema validation failed/,
    ),
  });
});

it('reports every error, only facts on request, and only advises while the catalogs are empty', async ({ box }) => {
  writePack(box, {
    ...changed('npcs/clerk.yaml', 'missing', 'lost'),
    ...changed('routines/clerk.yaml', 'dock', 'moon'),
  });
  expect(await box.run('content', 'content')).toMatchObject({
    code: 1,
    stdout: expect.stringContaining('Validated 12 files: 2 errors, 0 warnings'),
  });
  expect(await box.json('content', 'content', '--fact-ids-only')).toMatchObject({ exit: 1, errors: 1 });
  box.write('content/global/knowledge/cargo.yaml', '# none yet\n');
  expect(await box.json('content', 'content', '--fact-ids-only')).toMatchObject({ exit: 0, errors: 0, warnings: 3 });
});

it('takes another layout from the config', async ({ box }) => {
  box.write('content/town/area.yaml', 'npc_count: 2\n');
  box.write('content/town/people/one.yaml', 'canonical_id: one\n');
  box.write('sr-tape.yaml', 'content:\n  districtFile: area\n  folders: { npc: people }\n');
  expect((await box.json('content', 'content')).problems).toMatchObject([
    { message: expect.stringContaining('Actual NPC files: 1') },
  ]);
});

it('boots a build, and quotes one that dies on its first ticks', async ({ box }) => {
  for (const [name, text] of Object.entries(CONTENT_PACK)) box.write(name, text);
  const boot = (build) => box.json('content', 'content', '--boot', build);
  expect(await Promise.all([boot('gauntlet'), boot(toy('--period 5 --variant crashes'))])).toMatchObject([
    { exit: 0, boot: { problem: null } },
    { exit: 1, errors: 0, boot: { problem: expect.stringContaining('panicked at src/world.rs') } },
  ]);
});
