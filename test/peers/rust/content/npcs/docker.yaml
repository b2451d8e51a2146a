id: docker
home: [25, 22]
posts: [[22, 23], [26, 25]]
