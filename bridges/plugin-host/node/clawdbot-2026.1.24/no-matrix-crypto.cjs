// Stands in for Matrix's encryption library, whose binary only an install script fetches. Its client
// imports that at once, and uses it only in encrypted rooms.
module.exports = {};
