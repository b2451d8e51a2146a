id: baker
home: [17, 21]
posts: [[15, 21], [17, 25]]
