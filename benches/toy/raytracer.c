#include <math.h>

#include "twin.h"

typedef struct { f64 x, y, z; } Vec3;
typedef struct { Vec3 origin, direction; } Ray;
typedef struct { Vec3 color; f64 reflectance; } Material;
typedef struct { Vec3 center; f64 radius; Material material; } Sphere;
typedef struct { bool found; f64 distance; Vec3 normal; Material material; } Hit;
typedef struct { Sphere spheres[24]; i32 count; Vec3 light; } Scene;

static Vec3 vec3(f64 x, f64 y, f64 z) { return (Vec3){x, y, z}; }
static Vec3 add(Vec3 a, Vec3 b) { return vec3(a.x + b.x, a.y + b.y, a.z + b.z); }
static Vec3 sub(Vec3 a, Vec3 b) { return vec3(a.x - b.x, a.y - b.y, a.z - b.z); }
static Vec3 scale(Vec3 a, f64 k) { return vec3(a.x * k, a.y * k, a.z * k); }
static f64 dot(Vec3 a, Vec3 b) { return a.x * b.x + a.y * b.y + a.z * b.z; }
static Vec3 unit(Vec3 a) { return scale(a, 1.0 / sqrt(dot(a, a))); }
static Vec3 mix(Vec3 a, Vec3 b, f64 t) { return add(scale(a, 1.0 - t), scale(b, t)); }
static Vec3 reflect(Vec3 a, Vec3 normal) { return sub(a, scale(normal, 2.0 * dot(a, normal))); }
static Vec3 at(Ray ray, f64 t) { return add(ray.origin, scale(ray.direction, t)); }

static Hit miss(void) {
    Vec3 zero = vec3(0.0, 0.0, 0.0);
    return (Hit){false, 1e30, zero, {zero, 0.0}};
}

static Hit hit_sphere(Sphere sphere, Ray ray) {
    Vec3 offset = sub(ray.origin, sphere.center);
    f64 b = dot(offset, ray.direction);
    f64 discriminant = b * b - dot(offset, offset) + sphere.radius * sphere.radius;
    if (discriminant < 0.0) return miss();
    f64 distance = -b - sqrt(discriminant);
    if (distance < 1e-6) return miss();
    Vec3 normal = unit(sub(at(ray, distance), sphere.center));
    return (Hit){true, distance, normal, sphere.material};
}

static Hit hit_ground(Ray ray) {
    if (ray.direction.y > -1e-3) return miss();
    f64 distance = -ray.origin.y / ray.direction.y;
    if (distance < 1e-6) return miss();
    Vec3 point = at(ray, distance);
    f64 shade = 0.2;
    if (((i64)(floor(point.x) + floor(point.z)) & 1) == 0) shade = 0.9;
    Material material = {vec3(shade, shade, shade), 0.2};
    return (Hit){true, distance, vec3(0.0, 1.0, 0.0), material};
}

static Hit nearest(Scene *scene, Ray ray) {
    Hit best = hit_ground(ray);
    for (i32 i = 0; i < scene->count; i++) {
        Hit hit = hit_sphere(scene->spheres[i], ray);
        if (hit.found && hit.distance < best.distance) best = hit;
    }
    return best;
}

static Vec3 trace(Scene *scene, Ray ray, i32 depth) {
    Hit hit = nearest(scene, ray);
    if (!hit.found) return mix(vec3(1.0, 1.0, 1.0), vec3(0.4, 0.6, 1.0), ray.direction.y);
    Vec3 point = at(ray, hit.distance);
    Vec3 to_light = unit(sub(scene->light, point));
    f64 brightness = 0.1;
    f64 facing = dot(hit.normal, to_light);
    if (facing > 0.0 && !nearest(scene, (Ray){point, to_light}).found) brightness += facing;
    Vec3 color = scale(hit.material.color, brightness);
    if (depth == 0) return color;
    Ray bounce = {point, reflect(ray.direction, hit.normal)};
    return mix(color, trace(scene, bounce, depth - 1), hit.material.reflectance);
}

int main(void) {
    Scene scene = {.count = 24, .light = vec3(-6.0, 10.0, -4.0)};
    for (i32 i = 0; i < scene.count; i++) {
        f64 radius = 0.3 + 0.05 * (i % 5);
        Vec3 color = vec3(i % 3 / 2.0, i % 4 / 3.0, i % 7 / 6.0);
        Vec3 center = vec3(i % 6 * 1.2 - 3.0, radius, i / 6 * 1.3);
        scene.spheres[i] = (Sphere){center, radius, {color, 0.4}};
    }
    i32 size = 900;
    Vec3 total = vec3(0.0, 0.0, 0.0);
    for (i32 row = 0; row < size; row++) {
        for (i32 column = 0; column < size; column++) {
            Vec3 through = vec3((f64)column / size - 0.5, 0.2 - (f64)row / size, 1.0);
            Ray ray = {vec3(0.0, 2.5, -5.0), unit(through)};
            total = add(total, trace(&scene, ray, 4));
        }
    }
    printf("%ld %ld %ld\n", (i64)total.x, (i64)total.y, (i64)total.z);
}
