id: medic
home: [19, 16]
posts: [[17, 15], [21, 17], [19, 13]]
