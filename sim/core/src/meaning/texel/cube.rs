//! The faces of a cube map, and the way from one to another.

type Vector = [f64; 3];

/// For each face: its normal, and the directions in which s and t grow.
const FACES: [[Vector; 3]; 6] = {
    const X: Vector = [1.0, 0.0, 0.0];
    const Y: Vector = [0.0, 1.0, 0.0];
    const Z: Vector = [0.0, 0.0, 1.0];
    const fn minus([x, y, z]: Vector) -> Vector {
        [-x, -y, -z]
    }
    [
        [X, minus(Z), minus(Y)],
        [minus(X), Z, minus(Y)],
        [Y, X, Z],
        [minus(Y), X, minus(Z)],
        [Z, X, minus(Y)],
        [minus(Z), minus(X), minus(Y)],
    ]
};

fn dot(a: Vector, b: Vector) -> f64 {
    a[0] * b[0] + a[1] * b[1] + a[2] * b[2]
}

/// A point in the plane of a face, which itself runs from 0 to 1.
#[derive(Clone, Copy)]
pub(super) struct Point {
    pub(super) face: usize,
    pub(super) at: [f64; 2],
}

impl Point {
    fn direction(self) -> Vector {
        let [normal, s, t] = FACES[self.face];
        let [u, v] = self.at.map(|at| 2.0 * at - 1.0);
        [0, 1, 2].map(|axis| normal[axis] + u * s[axis] + v * t[axis])
    }

    /// The point in the same direction, in the plane of `face`.
    pub(super) fn seen_from(self, face: usize) -> Self {
        if face == self.face {
            return self;
        }
        let [normal, s, t] = FACES[face].map(|axis| dot(axis, self.direction()));
        Self { face, at: [s, t].map(|along| (along / normal + 1.0) / 2.0) }
    }

    /// The point in the same direction, on the cube itself.
    pub(super) fn on_cube(self) -> Self {
        let height = |&face: &usize| dot(FACES[face][0], self.direction());
        let highest = (0..FACES.len()).max_by(|a, b| height(a).total_cmp(&height(b)));
        self.seen_from(highest.unwrap_or(self.face))
    }
}
