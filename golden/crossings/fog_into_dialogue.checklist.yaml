title: From the Fog Theater into the Dialogue Room
items:
  - room: Fog Theater
    check: Someone is a shape before they are recognised
    when: { path: pending_recognitions, atLeast: 1 }
  - room: Dialogue Room
    check: The room's second thought is not lost on the way in
    when: { path: current_monologue.text, contains: about to lie }
  - room: Dialogue Room
    check: The clerk answers
    when: { path: current_monologue.text, contains: had not asked }
