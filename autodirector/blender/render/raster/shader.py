"""The shader: a surface under a studio light, and beside it the normal and object of each pixel."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any

import bpy
import gpu

ATTRIBUTES = {"position": 3, "normal": 3, "colour": 3, "finish": 2}
# Light is worked out at the vertices, for both sides of a face, since pixels are many more. The
# eye is taken to be far off, or a floor with four corners would shine as it does at the horizon.
# A vec3 of cosines has one for each lamp. `finish` is roughness and metalness.
VERTEX = """
vec3 wrapped(vec3 cosines, vec3 wrap) {
  return clamp((cosines + wrap) / ((1.0 + wrap) * (1.0 + wrap)), 0.0, 1.0);
}
vec3 lit(vec3 n) {
  float rough = finish.x, metal = finish.y;
  vec3 to_light = n * DIRECTIONS, eye_light = vec3(0.0, 0.0, 1.0) * DIRECTIONS;
  vec3 halfway = clamp((to_light + n.z) * inversesqrt(2.0 + 2.0 * eye_light), 1e-4, 1.0);
  vec3 power = exp2(1.0 + 10.0 * (1.0 - rough) * (1.0 - WRAP));
  vec3 sharp = pow(halfway, power) * max(to_light, 0.0) * (1.0 + power / 8.0);
  vec3 broad = wrapped(2.0 * n.z * to_light - eye_light, mix(WRAP, vec3(1.0), rough));
  float rim = exp2(-8.35 * max(n.z, 0.25)) * (1.0 - rough);
  vec3 tint = mix(mix(vec3(0.05), colour, metal), vec3(1.0), rim);
  vec3 matte = colour * (1.0 - metal) * (1.0 - (tint.r + tint.g + tint.b) / 3.0);
  vec3 light = GAIN * matte * (AMBIENT + DIFFUSE * wrapped(to_light, WRAP))
             + GAIN * tint * (AMBIENT + SPECULAR * mix(sharp, broad, WRAP * WRAP));
  return max(1.055 * pow(light, vec3(1.0 / 2.4)) - 0.055, 0.0);
}
void main() {
  /* The cofactors keep a normal square to its face under any scale, a mirroring one too. */
  mat3 turn = mat3(cross(view_y, view_z), cross(view_z, view_x), cross(view_x, view_y));
  vec3 n = normalize(turn * normal);
  front = lit(n);
  back = lit(-n);
  slope = 0.5 * n.xy;
  gl_Position = to_screen * vec4(position, 1.0);
}
"""
FRAGMENT = """
void main() {
  picture = vec4(gl_FrontFacing ? front : back, 1.0);
  surface = vec4(0.5 + (gl_FrontFacing ? slope : -slope), number);
}
"""
LAMPS = 3  # as many as the preview's studio light has on


def studio_shader(scene: Any) -> Any:
    """A shader with the scene's studio light and exposure."""
    preferences: Any = bpy.context.preferences
    studio = preferences.studio_lights[scene.display.shading.studio_light]
    lamps = studio.solid_lights[:LAMPS]
    info: Any = gpu.types.GPUShaderCreateInfo()
    info.define("DIRECTIONS", _literal("mat3", (x for lamp in lamps for x in lamp.direction)))
    info.define("DIFFUSE", _literal("mat3", (x for lamp in lamps for x in lamp.diffuse_color)))
    info.define("SPECULAR", _literal("mat3", (x for lamp in lamps for x in lamp.specular_color)))
    info.define("WRAP", _literal("vec3", (lamp.smooth for lamp in lamps)))
    info.define("AMBIENT", _literal("vec3", studio.light_ambient))
    info.define("GAIN", _literal("float", [2**scene.view_settings.exposure]))
    for name in ("view_x", "view_y", "view_z"):
        info.push_constant("VEC3", name)
    info.push_constant("MAT4", "to_screen")
    info.push_constant("VEC2", "number")
    for slot, (name, size) in enumerate(ATTRIBUTES.items()):
        info.vertex_in(slot, f"VEC{size}", name)
    between: Any = gpu.types.GPUStageInterfaceInfo("studio")  # type: ignore[call-arg]
    between.smooth("VEC3", "front")
    between.smooth("VEC3", "back")
    between.smooth("VEC2", "slope")
    info.vertex_out(between)
    info.fragment_out(0, "VEC4", "picture")
    info.fragment_out(1, "VEC4", "surface")
    info.vertex_source(VERTEX)
    info.fragment_source(FRAGMENT)
    return gpu.shader.create_from_info(info)


def _literal(kind: str, numbers: Iterable[float]) -> str:
    return f"{kind}({', '.join(f'{number:.6f}' for number in numbers)})"
