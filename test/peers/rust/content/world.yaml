size: 40
walls: [[23, 15], [23, 16], [23, 17], [24, 17], [25, 17], [16, 23], [17, 23], [18, 23], [18, 24], [24, 23], [24, 24]]
stride_ticks: 2
patrol_pause: 3
wander: 1
hearing: 6
suspicion_gain: 4
suspicion_limit: 60
