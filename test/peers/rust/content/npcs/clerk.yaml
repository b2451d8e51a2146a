id: clerk
home: [22, 16]
posts: [[21, 14], [25, 15]]
