id: warden
home: [20, 25]
posts: [[22, 26], [20, 22], [16, 26]]
